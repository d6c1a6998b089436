"""The plans in examples/, run as their own comments say, and plans that are frozen or faulty."""

import asyncio
import json
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from dagtui import load_plan, open_session
from dagtui.events import RunStatus
from tests.support.providers import OpenAIServer, Tool
from tests.support.site import serving

EXAMPLES = Path(__file__).parents[2] / "examples"


def git(dagtui, line):
    who = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    done = subprocess.run(["git", *who, *shlex.split(line)], cwd=dagtui.workspace, capture_output=True)
    assert done.returncode == 0, done.stderr


@pytest.fixture
def branch(dagtui, monkeypatch):
    """A branch that changes two files since `main`, which is tagged."""
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", "/dev/null")
    monkeypatch.delenv("BASE", raising=False)
    dagtui.write("cart.py", "total = 1\n")
    for line in ("init -b main", "add .", "commit -m Begin", "tag v1", "switch -c work"):
        git(dagtui, line)
    dagtui.write("cart.py", "total = 2\n")
    dagtui.write("세금 계산.py", "rate = 10\n")
    for line in ("add .", "commit -m 'Add the tax'"):
        git(dagtui, line)


def model(tools=lambda call: None):
    """A step calls the `tools` that it is given, if any, and reports what they said."""

    def handler(call):
        if call.purpose == "analysis":
            return {"achieved": True, "confidence": 1, "reasoning": "Done."}
        return (not call.results and tools(call)) or " ".join([f"Text of {call.purpose}.", *call.results])

    return OpenAIServer(handler)


def run_here(dagtui, name, server, settings):
    """Run a plan in this process, since each new one takes seconds to load the model library."""

    async def run():
        smart = {"model": server.model, "api_base": server.api_base}
        async with open_session(dagtui.workspace, {"models.smart": smart, **settings}, trust=True) as session:
            return await session.start("", plan=load_plan(EXAMPLES / name))

    return asyncio.run(run())


def test_every_example_has_its_test():
    tested = Path(__file__).read_text() + Path(__file__).with_name("test_workflows.py").read_text()
    names = [str(path.relative_to(EXAMPLES)) for path in EXAMPLES.rglob("[!.]*.toml")]
    assert [name for name in names if f'"{name}"' not in tested] == []


def test_the_release_check_needs_no_model_and_its_frozen_plan_names_what_is_wrong(dagtui, branch):
    env = {"TEST_COMMAND": "grep total cart.py"}
    ready = dagtui(
        "run", "--plan", EXAMPLES / "release-check.toml", env=env | {"PYTHONPROFILEIMPORTTIME": "1"}
    )
    assert (ready.status, ready.stdout.splitlines()[1:]) == (0, ["", "- Add the tax"])
    imported = {line.rpartition("|")[2].strip() for line in ready.stderr.splitlines()}
    assert "dagtui.engine.steps.executor" in imported
    assert "litellm" not in imported

    frozen = dagtui.write("frozen.toml", dagtui("export", "last", "--format", "plan").stdout)
    assert load_plan(frozen) == load_plan(EXAMPLES / "release-check.toml")
    dagtui.write("cart.py", "<" * 7 + " HEAD\n")
    unready = dagtui("run", "--plan", frozen, "--json", env=env)
    assert unready.status == 1
    assert {step["id"]: step["status"] for step in unready.events[-1]["steps"]} == {
        **dict.fromkeys(["clean", "conflicts", "tests"], "failed"),
        "commits": "completed",
        "summary": "skipped",
    }


def test_each_changed_file_is_reviewed(dagtui, branch):
    def diff(call):
        name = {"step:review[1]": "cart.py", "step:review[2]": "세금 계산.py"}.get(call.purpose)
        return name and Tool("run_command", {"command": f"git diff main -- {shlex.quote(name)}"})

    with model(diff) as server:
        options = ["--allow", "run_command:git diff *", "--fast-model", "openai/small", "--json"]
        done = dagtui("run", "--plan", EXAMPLES / "review-changes.toml", *options, server=server)
    assert (done.status, done.events[-1]["answer"]) == (0, "Text of answer.")
    assert "plan" not in server.purposes
    assert "changes to 세금 계산.py" in server.wait_for("step:review[2]").prompt
    assert server.wait_for("step:review[1]").body["model"] == "small"
    report = server.wait_for("step:report").prompt
    assert ("+total = 2" in report, "+rate = 10" in report) == (True, True)


def test_each_option_is_assessed_by_the_same_criteria(dagtui):
    with model() as server:
        finished = run_here(dagtui, "compare-options.toml", server, {})
    assert finished.status is RunStatus.ACHIEVED
    for number, option in enumerate(["PostgreSQL", "SQLite", "DuckDB"], 1):
        asked = server.wait_for(f"step:assess[{number}]").prompt
        assert (f"Score {option} from" in asked, "Text of step:criteria." in asked) == (True, True)
        assert f"Text of step:assess[{number}]." in server.wait_for("step:recommend").prompt


def test_the_team_researches_and_writes_with_its_own_prompts_and_tools(dagtui):
    shutil.copy(EXAMPLES / "team/.dagtui.toml", dagtui.workspace)
    with serving() as site:
        found = {"results": [{"title": "A trial", "url": site.address("/trial"), "content": "Fewer resets"}]}
        site.add("/search", json.dumps(found), "application/json")
        tools = {
            "step:for": Tool("web_search", {"query": "passkeys"}),
            "step:write": Tool("write_file", {"path": "brief.md", "content": "Use passkeys.\n"}),
        }
        with model(lambda call: tools.get(call.purpose)) as server:
            finished = run_here(dagtui, "team/plan.toml", server, {"tools.searxng_url": site.address()})
    assert finished.status is RunStatus.ACHIEVED
    assert (dagtui.workspace / "brief.md").read_text() == "Use passkeys.\n"
    assert finished.usage_by_agent.keys() == {"researcher", "checker", "writer"}
    check = server.wait_for("step:check")
    assert ("You check facts." in check.prompt, "Fewer resets" in check.prompt) == (True, True)
    offered = {tool["function"]["name"] for tool in check.body["tools"]}
    assert offered == {"fetch_url", "read_result", "fail_step"}


def test_a_faulty_file_runs_nothing(dagtui):
    steps = [{"id": "a", "run": "touch ran"}, {"id": "b", "run": "true", "dependancies": ["a"]}]
    done = dagtui("run", "--plan", dagtui.write("plan.json", json.dumps({"steps": steps})))
    assert (done.status, done.stdout) == (2, "")
    assert 'UNKNOWN_KEY: Step "b" has the unknown key "dependancies"' in done.stderr
    assert not (dagtui.workspace / "ran").exists()


def test_a_plan_by_rules_is_printed_and_read_back(dagtui):
    printed = dagtui(
        "plan", "--planner", "rules", "버그를 찾고 고친 뒤 테스트해줘", "--format", "json"
    ).stdout
    assert [(step["type"], step["stage"]) for step in json.loads(printed)["steps"]] == [
        ("explore", 0),
        ("modify", 1),
        ("validate", 2),
    ]
    assert dagtui("plan", "--plan", dagtui.write("PLAN.JSON", printed), "--format", "json").stdout == printed
