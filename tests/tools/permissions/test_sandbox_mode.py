"""Which commands the sandbox mode confines, which it asks about, and what happens where it cannot work."""

import shutil
from contextlib import nullcontext

import pytest
from msgspec.structs import replace

from dagtui.drawing.work_rows import last_lines
from dagtui.events import ApprovalAsked, Choice, Warned
from dagtui.settings.schema import Permissions
from dagtui.tools.protocol import StepScope
from tests.support.sandbox import need_sandbox

ESCAPE = "touch ../escaped"


@pytest.fixture
async def make(make):
    benches = []
    yield lambda *arguments, **settings: benches.append(make(*arguments, **settings)) or benches[-1]
    for bench in benches:
        await bench.end_steps()


@pytest.fixture
def working():
    need_sandbox()


@pytest.fixture
def programs(tmp_path, monkeypatch):
    """A PATH on which there is all but bubblewrap."""
    folder = tmp_path / "bin"
    folder.mkdir()
    for name in ("bash", "touch", "rm"):
        (folder / name).symlink_to(shutil.which(name))
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.setattr("dagtui.workspace.sandbox.trial.sys.platform", "linux")
    return folder


def escaped(bench):
    return (bench.workspace.parent / "escaped").exists()


async def run_plan_step(bench, command, *, unconfined=False, results=None):
    step = bench.run.for_step(StepScope(1, "own", nullcontext, unconfined=unconfined))
    try:
        return await step.run_step("1", command, item=None, results=results or {})
    finally:
        await step.aclose()


@pytest.mark.parametrize("allow", [(), ("run_command",), (f"run_command:{ESCAPE}",), ("run_unconfined",)])
async def test_a_command_is_confined_whatever_allows_it(working, make, allow):
    bench = make("sandbox", allow=allow)
    assert await bench.step("a").is_confined("run_command", {"command": ESCAPE})
    output = await bench.refuses("run_command", command=ESCAPE)
    assert "ran confined" in output and "unconfined: true" in output
    assert "touch" in last_lines(output, 1)[0]  # A node shows the error, and not the advice to the model.
    assert not escaped(bench)


async def test_a_plan_files_command_is_confined_unless_its_step_says_otherwise(working, make):
    bench = make("sandbox")
    result = await run_plan_step(bench, f'cat "$DAGTUI_RESULTS/a"; {ESCAPE}', results={"a": "given"})
    assert result.confined and result.output.startswith("given") and not escaped(bench)
    denied = await run_plan_step(make("sandbox", deny=("run_unconfined",)), ESCAPE, unconfined=True)
    assert "Denied by the rule" in denied.output and not escaped(bench)
    assert not (await run_plan_step(bench, ESCAPE, unconfined=True)).confined
    assert escaped(bench)


@pytest.mark.parametrize(
    ("allow", "deny", "said"),
    [
        ((), (), "--allow 'run_unconfined:touch ../escaped'"),
        (("run_command", f"run_command:{ESCAPE}"), (), "Not allowed to run outside the sandbox"),
        (("run_unconfined:git *",), (), "Not allowed"),
        (("run_unconfined",), ("run_command:touch *",), "Denied by the rule run_command:touch *"),
        (("run_unconfined",), ("run_unconfined:touch *",), "Denied by the rule run_unconfined:touch *"),
        (("run_unconfined:touch *",), (), "[exit code 0]"),
    ],
)
async def test_only_its_own_kind_of_rule_lets_a_command_out(make, allow, deny, said):
    bench = make("sandbox", allow=allow, deny=deny)
    assert not await bench.step("a").is_confined("run_command", {"command": ESCAPE, "unconfined": "true"})
    assert said in (await bench.call("run_command", command=ESCAPE, unconfined=True)).output
    assert escaped(bench) == (said == "[exit code 0]")


async def test_deny_rules_hold_inside_and_the_rest_is_as_in_edit(working, make):
    bench = make("sandbox", deny=("run_command:git push *",))
    assert "Denied" in await bench.refuses("run_command", command="true && git push origin")
    assert "cannot be told" in await bench.refuses("run_command", command="$TOOL push")
    assert "Not allowed" in await bench.refuses("web_search", query="anything")
    await bench.says("write_file", path="a.txt", content="a")


async def test_leaving_asks_and_a_yes_can_last_for_the_conversation(make):
    bench = make("sandbox", interactive=True)
    call, question = await bench.asking("run_command", command=ESCAPE, unconfined=True)
    assert (question.action, question.rules) == ("run outside the sandbox", (f"run_unconfined:{ESCAPE}",))
    bench.answer(question, Choice.CONVERSATION)
    assert not (await call).confined and escaped(bench)
    bench.new_run()
    await bench.says("run_command", command=ESCAPE, unconfined=True)
    bench.new_run("another")
    call, question = await bench.asking("run_command", command=ESCAPE, unconfined=True)
    bench.answer(question, Choice.REFUSE)
    assert (await call).failed and not bench.folders.saved_file.exists()


async def test_choosing_the_mode_does_not_let_a_waiting_command_out(working, make):
    bench = make("ask", interactive=True)
    plain, question = await bench.asking("run_command", command=ESCAPE)
    leaving, _ = await bench.asking("run_command", step="b", command=ESCAPE, unconfined=True)
    assert question.offers_sandbox
    bench.run.permit(replace(bench.settings.tools, permissions=Permissions.SANDBOX))
    assert (await plain).confined
    await bench.until(lambda: len(bench.heard(ApprovalAsked)) == 3)
    bench.answer(bench.heard(ApprovalAsked)[-1], Choice.REFUSE)
    assert (await leaving).failed and not escaped(bench)


async def test_confine_asks_as_the_mode_does_and_then_confines(working, make):
    bench = make("ask", interactive=True, confine=True)
    call, question = await bench.asking("run_command", command=ESCAPE)
    bench.answer(question, Choice.ONCE)
    assert (await call).confined and (await run_plan_step(bench, ESCAPE)).confined and not escaped(bench)


async def test_models_are_told_of_the_sandbox_only_when_it_is_in_use(working, make):
    assert "unconfined" in await make("sandbox").run.sandbox_notice()
    assert await make("edit").run.sandbox_notice() == ""
    for mode, profile, shown in (
        ("sandbox", "small", True),
        ("edit", "small", False),
        ("edit", "full", True),
    ):
        specs = {spec.name: spec for spec in await make(mode).run.specs(profile=profile)}
        assert ("unconfined" in specs["run_command"].parameters["properties"]) == shown


FAKES = {
    "missing": None,
    "forbidden": "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1",
    "confines nothing": 'while [ "$1" != -- ]; do shift; done; shift\n'
    'case "$3" in *others*) shift 4;; esac; exec "$@"',
}


@pytest.mark.parametrize(
    ("fake", "said"),
    [
        ("missing", "sudo apt install bubblewrap"),
        ("forbidden", "uid map: Permission denied. It needs the right to make namespaces"),
        ("confines nothing", "wrote outside its folder"),
    ],
)
async def test_where_it_does_not_work_commands_ask_and_none_runs_unconfined(make, programs, fake, said):
    for name in ("bwrap", "nsenter") if FAKES[fake] else ():
        (programs / name).write_text(f"#!/bin/sh\n{FAKES[fake]}\n")
        (programs / name).chmod(0o755)
    bench = make("sandbox", allow=("run_command",))
    assert await bench.run.sandbox_notice() == ""
    assert "The sandbox cannot be used" in await bench.refuses("run_command", command=ESCAPE)
    assert (await run_plan_step(bench, ESCAPE)).failed and not escaped(bench)
    (warning,) = [each for each in bench.heard(Warned) if each.code == "SANDBOX_UNAVAILABLE"]
    assert said in warning.message
    for mode in ("ask", "sandbox"):
        asking = make(mode, interactive=True)
        call, question = await asking.asking("run_command", command=ESCAPE)
        asking.answer(question, Choice.ONCE)
        assert not (await call).confined and escaped(asking) and not question.offers_sandbox


async def test_a_workspace_that_holds_the_home_folder_asks(make, monkeypatch):
    bench = make("sandbox")
    monkeypatch.setenv("HOME", str(bench.workspace / "me"))
    assert "holds your home folder" in await bench.refuses("run_command", command="true")
    assert bench.heard(Warned)[0].code == "SANDBOX_UNAVAILABLE"


async def test_more_paths_than_can_be_guarded_make_commands_ask(working, make, monkeypatch):
    monkeypatch.setattr("dagtui.workspace.sandbox.sandbox.MOST_GUARDED_PATHS", 20)
    bench = make("sandbox")
    for number in range(21):
        bench.put(f"{number}.key")
    assert "at most 20 can be guarded" in await bench.refuses("run_command", command="true")
    assert not list((bench.folders.cache / "sandbox/tmp").iterdir())
