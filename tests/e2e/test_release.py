"""What a packaged dagtui must hold. CI runs this again on the wheel, named by DAGTUI_TEST_COMMAND."""

import re

import pytest

from tests.support.installed import COMMAND
from tests.support.providers import OpenAIServer, Reply, Tool
from tests.support.terminal import Terminal


def reader(call):
    if call.purpose == "plan":
        return {"steps": [{"id": "1", "title": "Read the note", "task": "Read note.txt"}]}
    if call.purpose == "analysis":
        return {"reasoning": "It was read.", "achieved": True, "confidence": 0.9}
    return call.results[0] if call.results else Reply(tools=[Tool("read_file", {"path": "note.txt"})])


def test_the_app_does_a_goal_in_a_packaged_theme(dagtui):
    dagtui.write("note.txt", "the owl flies at dawn")
    dagtui.configure('[ui]\ntheme = "dagtui-colorblind"\n')
    with (
        OpenAIServer(reader) as server,
        Terminal(
            [COMMAND, "What is in the note?"], cwd=dagtui.workspace, env=dagtui.environment(server)
        ) as app,
    ):
        app.see("the owl flies at dawn")
        app.type("/theme\r")
        app.see("dagtui-high-contrast")


def test_the_demo_plays(dagtui):
    with Terminal([COMMAND, "demo"], cwd=dagtui.workspace, env=dagtui.environment()) as app:
        app.see("Recording of a real run")


@pytest.mark.parametrize("goal", ["Fix the bug, then run the tests", "버그를 고친 뒤 테스트를 실행해 줘"])
def test_the_rules_planner_has_its_patterns(dagtui, goal):
    assert "-->" in dagtui("plan", goal, "--planner", "rules", "--format", "mermaid").stdout


def test_the_version_and_shell_completion(dagtui):
    assert re.fullmatch(r"dagtui \d+\.\d+\.\d+\n", dagtui("--version").stdout)
    asked = {"_DAGTUI_COMPLETE": "bash_complete", "COMP_WORDS": "dagtui res", "COMP_CWORD": "1"}
    assert dagtui(env=asked).stdout == "plain,resume\n"


def test_output_is_utf_8_in_any_locale(dagtui):
    dagtui.write("plan.toml", '[[steps]]\nid = "a"\ntask = "요약"\nmodel_hint = "fsat"\n')
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = dagtui("plan", "--plan", "plan.toml", "--format", "json", env=ascii_only)
    assert "요약" in done.stdout and "UNKNOWN_ROLE" in done.stderr
