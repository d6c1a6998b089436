"""The main job through the installed command, a model's server on loopback and real files."""

import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from tests.support.installed import COMMAND
from tests.support.providers import Error, OpenAIServer, Reply, Tool

PLAN = {
    "steps": [
        {"id": "a", "title": "Read a", "task": "Read a.txt"},
        {"id": "한", "title": "Read b", "task": "Read b.txt"},
        {"id": "sum", "title": "Add", "task": "Add them", "dependencies": ["a", "한"]},
    ]
}
ACHIEVED = {"reasoning": "Both were read.", "achieved": True, "confidence": 0.9, "final_answer": "5"}


def adder(call):
    files = {"step:a": "a.txt", "step:한": "b.txt"}
    if call.purpose in files:
        return (
            call.results[0]
            if call.results
            else Reply(tools=[Tool("read_file", {"path": files[call.purpose]})])
        )
    return {"plan": PLAN, "analysis": ACHIEVED, "answer": Reply(["The sum ", "is 5."])}.get(call.purpose, "5")


@pytest.fixture(autouse=True)
def numbers(dagtui):
    dagtui.write("a.txt", "two apples")
    dagtui.write("b.txt", "three pears")


def test_a_goal_is_run_answered_stored_and_continued(dagtui):
    with OpenAIServer(adder) as server:
        first = dagtui("run", "Add the fruit", "--model", server.model, "--api-base", server.api_base)
        calls = {call.purpose: call for call in server.calls}
        second = dagtui("run", "-", "-c", "--json", stdin="그럼 두 배는?", server=server)

    assert (first.status, first.stdout) == (0, "The sum is 5.\n")
    assert "✓ Read a" in first.stderr and "achieved, confidence 0.90" in first.stderr
    assert calls["step:한"].headers["x-dagtui-call"] == "step:%ED%95%9C"
    assert "two apples" in calls["step:sum"].prompt and "three pears" in calls["step:sum"].prompt

    replanned = [call for call in server.calls if call.purpose == "plan"][1].prompt
    assert "Previous conversation:" in replanned and "The sum is 5." in replanned
    events = second.events
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    assert (events[0]["type"], events[-1]["type"], second.stderr) == ("run_started", "run_finished", "")
    assert [(step["stage"], step["kept"]) for step in second.of("plan")[0]["steps"]] == [
        (0, False),
        (0, False),
        (1, False),
    ]
    assert "".join(event["text"] for event in second.of("answer_delta")) == events[-1]["answer"]
    assert events[-1]["usage"]["input_tokens"] == 100 * len(second.of("usage")) == 800

    newest, oldest = json.loads(dagtui("history", "--json").stdout)
    assert (newest["goal"], newest["conversation"]) == ("그럼 두 배는?", oldest["conversation"])


def test_a_line_of_stdin_steers_the_run(dagtui):
    steered = threading.Event()

    def handler(call):
        if call.purpose == "plan" and "[User follow-up]: 빼기로 해 줘" in call.prompt:
            return {"steps": [{"id": "less", "task": "Subtract", "dependencies": ["a", "한"]}]}
        if call.purpose.startswith("step:") and not call.results:
            call.wait(steered)
        return adder(call)

    with OpenAIServer(handler) as server:
        live = dagtui.start("run", "Add the fruit", "--json", "--steer", server=server)
        live.until(type="step", event="started", step="한")
        live.type("빼기로 해 줘")
        live.until(type="follow_up", text="빼기로 해 줘")
        steered.set()
        done = live.finish()

    assert done.status == 0
    assert done.of("step", step="sum", event="completed")[0]["error"] == "Skipped — user changed requirements"
    assert {step["id"]: step["kept"] for step in done.of("plan")[1]["steps"]} == {
        "a": True,
        "한": True,
        "less": False,
    }
    assert sorted(event["round"] for event in done.of("analysis")) == [1, 2]
    assert len(done.of("step", step="a", event="started")) == 1


def test_sigterm_leaves_no_request_open_and_no_process(dagtui):
    def handler(call):
        if call.purpose == "step:a":
            return Reply(tools=[Tool("run_command", {"command": "echo $$; exec sleep 600"})])
        if call.purpose == "step:한":
            call.wait()
        return adder(call)

    with OpenAIServer(handler) as server:
        live = dagtui.start("run", "Add the fruit", "--json", "--permissions", "auto", server=server)
        child = int(live.until(type="tool_output")["text"])
        waiting = server.wait_for("step:한")
        done = live.finish(signal.SIGTERM)
        assert waiting.hung_up.wait(30)

    assert (done.status, done.events[-1]["status"]) == (128 + signal.SIGTERM, "cancelled")
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(child)], capture_output=True, text=True).stdout
    assert state.strip()[:1] in ("", "Z")


def stalled(dagtui):
    """Start a run whose last step holds a pipe open, once more than a pipe of output is waiting."""
    os.mkfifo(gate := dagtui.workspace / "gate")
    steps = [{"id": "a", "run": "seq 100000"}, {"id": "b", "run": "cat gate", "dependencies": ["a"]}]
    live = dagtui.start("run", "--plan", dagtui.write("plan.json", json.dumps(steps)), "--json")
    return live, gate.open("w")


def test_a_run_goes_on_while_its_output_is_not_being_read_and_loses_none(dagtui):
    live, gate = stalled(dagtui)
    with gate:
        gate.write("Through")
    done = live.finish()
    assert (done.status, done.events[-1]["answer"]) == (0, "Through")
    assert [event["seq"] for event in done.events] == list(range(1, len(done.events) + 1))


def test_sigterm_ends_a_run_whose_output_is_not_being_read(dagtui):
    live, gate = stalled(dagtui)
    with gate:
        live.process.terminate()
        assert live.process.wait() == 128 + signal.SIGTERM
    assert "dagtui resume" in live.finish().stderr
    assert json.loads(dagtui("history", "--json").stdout)[0]["status"] == "cancelled"


def test_under_nohup_a_run_outlives_its_terminal(dagtui):
    dagtui.write("plan.toml", '[[steps]]\nid = "a"\nrun = "kill -HUP $RUNNER"')
    shell = ["sh", "-c", 'RUNNER=$$ exec nohup "$0" run --plan plan.toml', COMMAND]
    assert subprocess.run(shell, cwd=dagtui.workspace, capture_output=True).returncode == 0


def test_a_wrong_key_is_named_and_never_shown(dagtui):
    key = "sk-wrong-0123456789"
    with OpenAIServer(lambda call: Error(401, f"Incorrect API key provided: {key}")) as server:
        done = dagtui("run", "Add the fruit", server=server, env={"OPENAI_API_KEY": key})
    assert (done.status, len(server.calls)) == (1, 1)
    assert "Incorrect API key" in done.stderr and "OPENAI_API_KEY" in done.stderr
    assert "dagtui resume" in done.stderr
    stored = b"".join(path.read_bytes() for path in dagtui.home.rglob("*") if path.is_file())
    assert key not in done.stdout + done.stderr and key.encode() not in stored


def test_a_model_that_no_provider_knows_is_a_bad_setting(dagtui):
    done = dagtui("run", "Go", "--model", "no-such-model", "--json")
    assert done.status == 2 and "no-such-model" in done.of("run_finished", status="failed")[0]["error"]


@pytest.mark.parametrize(
    ("line", "status", "told"),
    [
        ("run --plan plan.toml --steer <&- >&- 2>&-", 0, ""),
        pytest.param(
            "run --plan plan.toml >/dev/full",
            1,
            "No space left",
            marks=pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full"),
        ),
    ],
)
def test_closed_and_full_streams(dagtui, line, status, told):
    dagtui.write("plan.toml", '[[steps]]\nid = "a"\nrun = "echo hi"')
    shell = ["sh", "-c", f'"$0" {line}', COMMAND]
    done = subprocess.run(shell, cwd=dagtui.workspace, capture_output=True, text=True)
    assert done.returncode == status and told in done.stderr and "Traceback" not in done.stderr


def test_a_run_that_nobody_reads_is_cancelled(dagtui):
    dagtui.write("plan.toml", '[[steps]]\nid = "a"\nrun = "sleep 600"')
    read, write = os.pipe()
    os.close(read)
    command = [COMMAND, "run", "--plan", "plan.toml", "--json"]
    done = subprocess.run(command, cwd=dagtui.workspace, stdout=write, stderr=subprocess.PIPE, timeout=60)
    os.close(write)
    assert (done.returncode, b"Traceback" in done.stderr) == (128 + signal.SIGPIPE, False)
    assert json.loads(dagtui("history", "--json").stdout)[0]["status"] == "cancelled"


def test_a_run_on_a_server_of_the_users_never_imports_litellm(dagtui):
    with OpenAIServer(adder) as server:
        done = dagtui("run", "Add them", server=server, env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.status == 0 and "httpx" in imported
    assert imported & {"litellm", "openai", "pydantic", "textual", "rich.console"} == set()


@pytest.mark.parametrize("arguments", [["--help"], ["history"], ["plan", "--planner", "rules", "Fix it"]])
def test_light_commands_import_nothing_heavy(dagtui, arguments):
    stderr = dagtui(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    imported = {line.rpartition("|")[2].strip() for line in stderr.splitlines()}
    assert "dagtui.cli.main" in imported
    assert imported & {"litellm", "textual", "networkx", "mcp", "httpx", "pydantic"} == set()
    assert "asyncio" not in imported or arguments[0] == "plan"


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("his", "history"), ("run --perm", "--permissions"), ("--planner ru", "rules"), ("export la", "last")],
)
def test_the_shell_completes(dagtui, typed, offered):
    asked = {
        "_DAGTUI_COMPLETE": "bash_complete",
        "COMP_WORDS": f"dagtui {typed}",
        "COMP_CWORD": str(len(typed.split())),
    }
    assert dagtui(env=asked).stdout == f"plain,{offered}\n"


def test_the_library_example_in_the_docs_runs(dagtui):
    page = (Path(__file__).parents[2] / "docs/library.md").read_text(encoding="utf-8")
    example = dagtui.write("example.py", page.partition("```python\n")[2].partition("```")[0])
    with OpenAIServer(adder) as server:
        environment = dagtui.environment(server)
        done = subprocess.run(
            [sys.executable, example], cwd=dagtui.workspace, env=environment, capture_output=True, text=True
        )
    assert done.stdout.splitlines()[-2:] == ["sum: completed", "achieved: The sum is 5."], done.stderr
