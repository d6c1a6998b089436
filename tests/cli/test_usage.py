"""The command line, in this process: what it makes of its arguments before any model is asked."""

import io
import json
import logging

import pytest

from dagtui import __version__
from dagtui.cli import app
from dagtui.cli.commands import invoke
from dagtui.events import RunStatus
from dagtui.session.demo import demo_events, demo_waits
from dagtui.state import fold


@pytest.fixture
def command(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(logging, "raiseExceptions", True)

    def run(*arguments, stdin=b""):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        return invoke(arguments), *capfd.readouterr()

    yield run
    logging.captureWarnings(False)


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        (["histroy"], "Did you mean `dagtui history`?"),
        (["rnu", "a goal"], "Did you mean `dagtui run`?"),
        (["--model", "x", "Doctor"], "Did you mean `dagtui doctor`?"),
        (["fix", "the", "bug"], 'Put it in quotes: "fix the bug"'),
        (["run"], "There is no goal."),
        (["run", " \n"], "The goal is empty."),
        (["run", "가" * 340_000], "limit of 1 MB"),
        (["run", "caf\udce9"], "not UTF-8"),
        (["run", "Go", "--language", "caf\udce9"], "not UTF-8"),
        (["run", "Go", "--model", "local:missing.gguf"], "no model file"),
        (["run", "-", "--steer"], "both the goal and its follow-ups"),
        (["run", "Go", "--review-plan"], "needs the app"),
        (["run", "Go", "--max-concurrency", "0"], "--max-concurrency"),
        (["run", "Go", "--max-cost", "nan"], "--max-cost"),
        (["run", "Go", "--max-turns", "0"], "--max-turns"),
        (["run", "Go", "--permissions", "all"], "'read-only', 'ask', 'edit', 'sandbox', 'auto'"),
        (["run", "Go", "--modle", "x"], "--model"),
        (["run", "Go", "--api-base", "localhost:11434"], "http://localhost:11434"),
        (["run", "--plan", "missing.toml"], "missing.toml"),
        (["run", "Go", "--input", "month"], "NAME=VALUE"),
        (["run", "Go", "--input", "month=May"], "Only a plan file has inputs"),
        (["run", "Go", "--yes", "ship"], "asks for a yes"),
        (["run", "Go", "--schema", "missing.json"], "missing.json"),
        (["plan", "Go"], "--planner rules"),
        (["Summarise this folder"], "dagtui run"),
        (["export", "last"], "No run has been stored"),
        (["resume", "abc"], "`dagtui history` lists"),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_bad_usage_is_status_2_with_its_cause(command, arguments, told):
    status, stdout, stderr = command(*arguments)
    assert (status, stdout) == (2, "")
    assert told in stderr


def test_a_plan_file_that_is_given_as_the_goal_is_not_sent_to_a_model(command, tmp_path):
    (tmp_path / "weekly.toml").write_text('id = "a"\nrun = "true"')
    for verb in ("run", "plan"):
        status, _, stderr = command(verb, "weekly.toml")
        assert status == 2 and "--plan weekly.toml" in stderr
    assert command("plan", "Explain weekly.toml", "--planner", "single")[0] == 0


@pytest.mark.parametrize(
    ("arguments", "words", "overrides"),
    [
        ([], [], {}),
        (["hello"], ["hello"], {}),
        (["run the tests", "--model", "run"], ["run the tests"], {"models.smart": "run"}),
        (["--model", "plan"], [], {"models.smart": "plan"}),
        (["--max-turns", "7"], [], {"run.max_turns": "7"}),
        (
            ["--deny", "web_search", "--deny=fetch_url", "요약"],
            ["요약"],
            {"tools.deny": ["web_search", "fetch_url"]},
        ),
        (["--", "-1 is wrong here"], ["-1 is wrong here"], {}),
    ],
)
def test_a_word_that_is_no_command_is_the_apps_goal(command, monkeypatch, arguments, words, overrides):
    opened = []
    monkeypatch.setattr(app, "open_app", lambda *given, continuing: opened.append(given))
    command(*arguments)
    [(invocation, goal, *_)] = opened
    assert (goal, invocation.overrides) == (words, overrides)


def test_options_may_come_before_the_command(command):
    status, stdout, _ = command("--planner", "rules", "--format", "json", "plan", "Find it, then fix it")
    assert status == 0
    assert [step["dependencies"] for step in json.loads(stdout)["steps"]] == [[], ["t1"]]


def test_a_goal_on_stdin_may_have_a_bom_and_crlf(command):
    goal = "버그를 찾아 줘.\r\n테스트를 실행해 줘.\r\n".encode("utf-8-sig")
    _, stdout, _ = command("plan", "-", "--planner", "rules", "--format", "json", stdin=goal)
    assert json.loads(stdout)["goal"] == "버그를 찾아 줘.\n테스트를 실행해 줘."


def test_a_broken_config_is_named_by_a_run_and_by_the_doctor(command, tmp_path):
    (tmp_path / "home").mkdir()
    (tmp_path / "home/config.toml").write_text("[run]\nmax_round = 2")
    status, _, stderr = command("run", "Go")
    assert (status, "config.toml" in stderr, "run.max_rounds" in stderr) == (2, True, True)
    status, stdout, _ = command("doctor")
    assert (status, "FAULT settings" in stdout, "ok    history" in stdout) == (2, True, True)


def test_with_no_model_the_goal_is_kept(command):
    status, _, stderr = command("run", "요약해 줘")
    assert status == 2
    assert "--model" in stderr and "dagtui resume" in stderr
    [run] = json.loads(command("history", "--json")[1])
    assert (run["goal"], run["status"]) == ("요약해 줘", "failed")
    assert list(run) == ["run", "conversation", "goal", "status", "time"]


def test_a_folder_that_was_deleted_is_named(command, tmp_path, monkeypatch):
    (gone := tmp_path / "gone").mkdir()
    monkeypatch.chdir(gone)
    gone.rmdir()
    for arguments in (["run", "Go"], ["export", "last"]):
        status, _, stderr = command(*arguments)
        assert status == 2 and "no longer exists" in stderr
    assert command("history", "-n", "9" * 30)[0] == 0


def test_version_and_help(command):
    assert command("--version") == (0, f"dagtui {__version__}\n", "")
    assert command("help") == command("--help")
    assert "--steer" in command("help", "run")[1]


def test_the_demo_shows_added_steps_a_mended_check_and_a_follow_up_in_half_a_minute():
    run = fold(events := demo_events())
    assert (run.status, run.proof, len(run.follow_ups)) == (RunStatus.ACHIEVED, "checked", 1)
    assert sum(bool(step.spec.added_by and step.landed) for step in run.rounds[0].steps.values()) > 1
    assert [check.passed for round_ in run.rounds for check in round_.checks] == [False, True]
    assert 25 < sum(demo_waits(events)) < 35


def test_a_folders_skills_are_one_warning_until_trusted_and_a_broken_one_is_named(command, tmp_path):
    for name in ("deploy", "tidy"):
        (folder := tmp_path / ".claude/skills" / name).mkdir(parents=True)
        (folder / "SKILL.md").write_text("No front matter.")
    status, _, stderr = command("run", "/deploy now")
    assert (status, stderr.count("is ignored until"), "not trusted yet" in stderr) == (2, 1, True)
    status, _, stderr = command("run", "/deploy now", "--trust")
    assert status == 2 and "deploy/SKILL.md is left out: it must open with a name" in stderr
    status, _, stderr = command("plan", "/deploy now", "--trust", "--planner", "rules")
    assert status == 2 and "deploy/SKILL.md is left out" in stderr
    assert command("doctor", "--trust")[1].count("FAULT skills") == 2
