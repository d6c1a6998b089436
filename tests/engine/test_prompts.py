"""What each call is told, in each profile."""

import json
import subprocess

import pytest

from dagtui import events as ev
from dagtui.messages import Image
from dagtui.settings.trust import trust
from tests.support.scripted import plan, step, tool, verdict, written

ONE_STEP = {"plan": plan(step("a"))}
AUTO = {"tools.permissions": "auto"}


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def git(folder, *arguments):
    subprocess.run(
        ["git", "-c", "user.name=t", "-c", "user.email=t@example.com", *arguments], cwd=folder, check=True
    )


@pytest.mark.parametrize("profile", ["small", "full"])
async def test_every_call_gets_the_conversation_with_the_files_that_were_changed(trial, profile):
    script = ONE_STEP | {"step:a": [tool("write_file", path="menu.txt", content=""), "1. Tea 2. Coffee"]}
    first = trial(script, AUTO, stored=True, profile=profile)
    await first.run("What can I drink?")
    first.session.history.flush()
    t = trial({"plan": plan(step("a"), step("b"))}, stored=True, profile=profile)
    await t.session.open(first.session.conversation)
    await t.run("1")
    for call in ("plan", "step:a", "step:b", "analysis", "answer"):
        assert "Assistant: 1. Tea 2. Coffee\nFiles that this run changed: menu.txt" in t.prompt(call)


async def test_the_planner_sees_the_tree_and_git_and_no_filter_of_the_repository_runs(trial, workspace):
    write(
        workspace,
        {"src/shop/cart.py": "1", "build/out.o": "", ".gitignore": "build", ".gitattributes": "* filter=x"},
    )
    for arguments in (("init", "-qb", "topic"), ("add", "."), ("commit", "-qm", "First")):
        git(workspace, *arguments)
    for name in ("filter.x.clean", "core.fsmonitor"):
        git(workspace, "config", name, f"touch {workspace}/ran; cat")
    write(workspace, {"src/shop/cart.py": "2"})
    t = trial(ONE_STEP, profile="full")
    await t.run()
    assert "src/shop/: cart.py" in t.prompt("plan") and "out.o" not in t.prompt("plan")
    for call in ("plan", "step:a"):
        assert all(text in t.prompt(call) for text in ("on topic", " M src/shop/cart.py", str(workspace)))
    assert not (workspace / "ran").exists()


async def test_a_large_tree_shows_its_top_and_counts_the_rest(trial, workspace):
    write(workspace, {f"part{part}/module_number_{file}.py": "" for part in range(50) for file in range(30)})
    t = trial(ONE_STEP, profile="full")
    await t.run()
    assert "part49/ (30 files)" in t.prompt("plan") and 30 < t.prompt("plan").count("module_number") < 600


async def test_a_step_is_told_of_its_siblings_and_of_who_reads_its_result(trial):
    steps = [step("a"), step("b"), step("c", "a"), step("each", for_each="b")]
    t = trial({"plan": plan(*steps), "step:b": ["Here they are: x, y.", '["x"]']}, profile="full")
    await t.run()
    assert "- Do b" in t.prompt("step:a") and "Do c" not in t.prompt("step:a")
    assert "all that they will see" in t.prompt("step:a") and "all that they" not in t.prompt("step:c")
    assert "must be a JSON array" in t.prompt("step:b", 0) and "not a JSON array" in t.prompt("step:b", 1)
    assert t.of(ev.FannedOut)[0].items == ("x",)


async def test_prose_becomes_items_only_in_a_plan_file(trial):
    steps, script = [step("a"), step("each", for_each="a")], {"step:a": "one\ntwo"}
    planned, from_file = trial(script | {"plan": plan(*steps)}, profile="full"), trial(script, profile="full")
    await planned.run()
    await from_file.run(plan=written(*steps))
    assert (planned.statuses, planned.calls.count("step:a")) == ({"a": "failed", "each": "skipped"}, 3)
    assert from_file.of(ev.FannedOut)[0].items == ("one", "two")


async def test_prose_kept_from_an_earlier_round_does_not_become_items(trial):
    script = {
        "plan": [plan(step("a")), plan(step("each", for_each="a"))],
        "analysis": [verdict(False, 0), verdict()],
    }
    t = trial(script, profile="full")
    await t.run()
    assert "no JSON array" in t.step("each").error


async def test_instructions_come_from_the_config_then_the_root_down_and_a_subfolders_when_touched(
    trial, tmp_path
):
    files = {
        "home/AGENTS.md": "<mine>",
        ".git/HEAD": "",
        "CLAUDE.md": "<root>",
        "workspace/agents.md": "\ufeff<here>\r\n",
        "workspace/CLAUDE.md": "<passed over>",
        "workspace/api/AGENTS.md": "<api>",
        "workspace/api/v1/CLAUDE.md": "<v1>",
        "workspace/api/v1/a.py": "",
        "workspace/web/AGENTS.md": "<web>",
    }
    write(tmp_path, files)
    reads = (tool("read_file", path="api/v1/a.py"), tool("list_files", path="api/v1"))
    t = trial(ONE_STEP | {"step:a": [reads, tool("read_file", path="api/v1/a.py"), "Done."]}, profile="full")
    await t.run()

    def marks(text):
        return ["<" + piece.partition(">")[0] + ">" for piece in text.split("\n<")[1:]]

    assert marks(t.prompt("plan")) == marks(t.prompt("step:a", 0)) == ["<mine>", "<root>", "<here>"]
    assert marks(t.prompt("step:a")) == ["<mine>", "<root>", "<here>", "<api>", "<v1>"]


async def test_instructions_that_do_not_fit_are_cut_with_a_warning(trial, workspace):
    write(workspace, {"AGENTS.md": "Use tabs. " * 9000})
    t = trial(ONE_STEP, window=8192)
    await t.run()
    assert t.warnings == ["INSTRUCTIONS_CUT"] and "[Truncated]" in t.prompt("step:a")


async def test_skills_are_listed_and_readable_and_a_workspaces_need_trust(trial, tmp_path, workspace):
    def skill(name):
        return f"---\nname: {name}\ndescription: Use when: it is {name} time.\n---\nThe {name} way."

    write(
        tmp_path / "user", {".agents/skills/tea/SKILL.md": skill("tea"), ".claude/skills/bad/SKILL.md": "No."}
    )
    write(workspace, {".claude/skills/deploy/SKILL.md": skill("deploy")})
    path = tmp_path / "user/.agents/skills/tea/SKILL.md"
    t = trial(
        ONE_STEP | {"step:a": [tool("read_file", path=str(path)), "Done."]}, profile="full", interactive=False
    )
    await t.run()
    assert f"- tea: Use when: it is tea time. ({path})" in t.prompt("plan") and "The tea way." in t.prompt(
        "step:a"
    )
    assert "deploy" not in t.prompt("step:a") and t.warnings == ["SKILL_INVALID"]
    trust(workspace, t.session.sources.folders)
    await t.run()
    assert "(.claude/skills/deploy/SKILL.md)" in t.prompt("step:a")


async def test_an_attached_image_reaches_the_planner_and_the_steps(trial):
    image = Image("image/png", "AAAA")
    t = trial(ONE_STEP, profile="full")
    await t.run(attachments=[ev.Attachment("a.png", "(a picture)", image)])
    assert [t.models.calls(call)[0].messages[1].images for call in ("plan", "step:a")] == [(image,)] * 2


@pytest.mark.parametrize("profile", ["small", "full"])
async def test_the_analysis_sees_commands_and_the_diff_and_its_next_outweighs_its_confidence(trial, profile):
    acts = [
        tool("write_file", path="x", content="new line\n"),
        tool("run_command", command="seq 900; exit 3"),
    ]
    script = {
        "plan": [plan(step("a")), plan(step("b"))],
        "step:a": [*acts, "All is well. " * 100 + "The end."],
        "analysis": [
            verdict(False, 1.0) | {"next": "Mend the count."},
            verdict(False, 1.0) | {"next": "None."},
        ],
    }
    t = trial(script, AUTO, profile=profile)
    await t.run()
    assert all(
        text in t.prompt("analysis", 0) for text in ("seq 900; exit 3 (exit code 3)", "899\n900", "+new line")
    )
    assert t.decisions == ["replan", "stop_confident"] and "Mend the count." in t.prompt("plan")
    assert [each.next for each in t.of(ev.Analysed)] == ["Mend the count.", ""]
    assert ("The end." in t.prompt("plan")) == (profile == "full")


async def test_a_steps_first_request_is_under_12_kb(trial, workspace):
    git(workspace, "init", "-q")
    write(workspace, {f"a_long_name_for_a_module_{number}.py": "" for number in range(40)})
    steps = [step(str(number), task="Fix the rounding of prices in the cart. " * 10) for number in range(12)]
    t = trial({"plan": plan(*steps, step("last", "0"))}, profile="full")
    await t.run()
    request = t.models.calls("step:0")[0]
    sent = ("name", "description", "parameters")
    functions = [{key: getattr(spec, key) for key in sent} for spec in request.tools]
    tools = [{"type": "function", "function": function} for function in functions]
    body = {"messages": [{"role": m.role, "content": m.text} for m in request.messages], "tools": tools}
    assert len(tools) == 14 and len(json.dumps(body, separators=(",", ":"))) < 12_000


async def test_a_small_model_is_given_the_small_files_that_it_may_read(trial, workspace):
    write(
        workspace, {"calc.py": "<code>", "big.txt": "<big>" * 2000, ".env": "<secret>", "no.txt": "<denied>"}
    )
    task = "calc.py의 버그를 찾아줘. See big.txt, `.env`, no.txt and gone.md."
    script = {
        "plan": plan(step("a", task=task)),
        "step:a": [tool("write_file", path="calc.py", content="x"), "Done."],
    }
    t = trial(script, {"tools.permissions": "edit", "tools.deny": ["read_file:no.txt"]})
    await t.run()
    given = t.prompt("step:a", 0)
    assert [mark for mark in ("<code>", "<big>", "<secret>", "<denied>") if mark in given] == ["<code>"]
    assert [message.role for message in t.models.calls("step:a")[0].messages[2:]] == ["user"]
    assert (workspace / "calc.py").read_text() == "x" and not t.of(ev.ApprovalAsked)


@pytest.mark.parametrize(
    ("task", "profile", "calls"),
    [
        ("Fix the sum", "small", 2),
        ("합계를 고쳐줘", "small", 2),
        ("Fix calc.py, which is read for you", "small", 2),
        ("Say hello", "small", 1),
        ("Fix the sum", "full", 1),
    ],
)
async def test_a_small_model_that_was_to_act_and_called_no_tool_is_sent_back_once(
    trial, workspace, task, profile, calls
):
    write(workspace, {"calc.py": "<code>"})
    t = trial({"plan": plan(step("a", task=task))}, profile=profile)
    await t.run()
    assert (t.calls.count("step:a"), t.statuses) == (calls, {"a": "completed"})


async def test_instructions_too_long_to_be_read_whole_are_cut_with_a_warning_in_any_window(trial, workspace):
    (workspace / "AGENTS.md").write_text("rule " * 41_000 + "END")
    t = trial({"plan": plan(step("a"))}, profile="full", window=2_000_000)
    await t.run()
    assert "INSTRUCTIONS_CUT" in t.warnings
