"""What each release really stored still works, through the `dagtui` command and the library.

`formats/make_release.py` made the samples, and says what happened in their runs. Never change a sample to
pass these tests.
"""

import json
from pathlib import Path

import pytest

from dagtui import open_session
from tests.history.formats import snapshot
from tests.history.formats.make_release import ORIGINAL, model
from tests.support.providers import OpenAIServer

SAMPLES = sorted(Path(__file__).parent.glob("formats/release-*"))
assert SAMPLES


def model_after_the_kill(call):
    """The step that was cut off finds its edit made, and only gives its result."""
    return "It was set already." if call.purpose == "step:each[2]" else model(call)


@pytest.fixture
def server():
    with OpenAIServer(model_after_the_kill) as server:
        yield server


@pytest.fixture(params=SAMPLES, ids=lambda sample: sample.name, autouse=True)
def sample(request, tmp_path, server):
    snapshot.restore(request.param, tmp_path, server.api_base)
    return request.param


def listed(dagtui, *query):
    return json.loads(dagtui("history", "--json", *query).stdout)


def run_of(dagtui, goal):
    return next(run["run"] for run in listed(dagtui) if run["goal"] == goal)


def files(dagtui):
    """Give the bytes of each file of the workspace, and None for each folder."""
    paths = {path.relative_to(dagtui.workspace).as_posix(): path for path in dagtui.workspace.rglob("*")}
    return {name: path.read_bytes() if path.is_file() else None for name, path in paths.items()}


def original(*names):
    return {name: ORIGINAL[name].encode() for name in names}


UNTOUCHED = original(*ORIGINAL) | {"prices": None}


def test_its_runs_are_listed_and_searched(dagtui):
    assert [(run["goal"], run["status"]) for run in listed(dagtui)] == [
        ("Set each currency", "interrupted"),
        ("Fix the rounding", "achieved"),
        ("Run plan.toml", "achieved"),
        ("Say hello", "achieved"),
    ]
    assert [run["goal"] for run in listed(dagtui, "ROUND")] == ["Fix the rounding"]
    assert [run["goal"] for run in listed(dagtui, "kr.csv")] == ["Set each currency"]


def test_a_follow_up_that_was_refused_is_not_found(dagtui):
    assert (
        "Deploy to production" in dagtui("export", run_of(dagtui, "Run plan.toml"), "--format", "json").stdout
    )
    assert listed(dagtui, "deploy") == []


async def test_a_follow_up_that_was_refused_does_not_reach_a_later_run(dagtui, server):
    [refusing] = listed(dagtui, "plan.toml")
    smart = {"model": server.model, "api_base": server.api_base}
    async with open_session(dagtui.workspace, {"models.smart": smart}) as session:
        await session.open(refusing["conversation"])
        await session.start("Say hello")
    assert "Run plan.toml" in server.wait_for("plan").prompt
    assert not [call for call in server.calls if "Deploy" in call.prompt]


def test_every_event_is_exported_as_it_was_stored(dagtui, sample, tmp_path, server):
    stored = snapshot.read(sample / "history.sql", tmp_path, server.api_base).replace("''", "'")
    written = [json.loads(line[line.index('{"type"') :]) for line in stored.split("\n") if '{"type"' in line]
    exports = [dagtui("export", run["run"], "--format", "json") for run in reversed(listed(dagtui))]
    read = [event for export in exports for event in json.loads(export.stdout)]
    assert snapshot.without_later_fields(read, written) == written


@pytest.mark.parametrize(
    ("goal", "format", "expected"),
    [
        ("Fix the rounding", "markdown", "`docs/변경.md` +1 −0"),
        ("Fix the rounding", "plan", 'title = "변경 사항 정리"'),
        ("Set each currency", "markdown", "**interrupted**"),
        ("Set each currency", "mermaid", '✓ List the price files."]:::completed'),
        ("Set each currency", "svg", "1 of 3 steps done"),
    ],
)
def test_its_runs_are_exported(dagtui, goal, format, expected):
    assert expected in dagtui("export", run_of(dagtui, goal), "--format", format).stdout


def test_the_killed_run_resumes_at_its_own_server_and_all_its_attempts_are_undone(dagtui, server):
    done = dagtui("resume", "last", "--json", "--permissions", "edit")
    assert (done.status, done.events[-1]["answer"]) == (0, "It is done.")
    assert server.purposes == ["step:each[2]", *["step:each[3]"] * 3, "step:sum", "analysis", "answer"]
    assert "Result of step:each[1]." in server.wait_for("step:sum").prompt
    assert done.events[0]["settings"]["run"]["max_concurrency"] == 1
    assert files(dagtui)["prices/us.csv"] == b"currency,USD\n"

    assert dagtui("undo", "last").status == dagtui("undo", run_of(dagtui, "Fix the rounding")).status == 0
    assert files(dagtui) == UNTOUCHED


def test_whole_runs_are_undone(dagtui):
    before = files(dagtui)
    assert dagtui("undo", "last").status == 0
    assert files(dagtui) == before | original("prices/eu.csv", "prices/kr.csv") != before
    assert dagtui("undo", run_of(dagtui, "Fix the rounding")).status == 0
    assert files(dagtui) == UNTOUCHED


def test_single_steps_are_undone(dagtui):
    expected, finished = files(dagtui), run_of(dagtui, "Fix the rounding")
    for run, step, restored in [
        ("last", "each[2]", "prices/kr.csv"),
        ("last", "each", "prices/eu.csv"),
        (finished, "fix", "cart.py"),
    ]:
        assert dagtui("undo", run, step).status == 0
        assert files(dagtui) != expected
        expected |= original(restored)
        assert files(dagtui) == expected
    assert dagtui("undo", finished, "note").status == 0
    assert files(dagtui) == UNTOUCHED


def test_its_saved_choices_trust_and_rules_still_apply(dagtui):
    # No command prints the settings in force, so this test has to look inside the package.
    from dagtui.settings.folders import Folders
    from dagtui.settings.load import load_settings

    settings = load_settings(dagtui.workspace, Folders.at(dagtui.home))
    assert (settings.ui.theme, settings.run.review_plan) == ("dagtui-colorblind", True)
    assert (settings.run.max_rounds, settings.run.max_steps) == (2, 8)
    assert settings.tools.allow == ("run_command:echo *",)
