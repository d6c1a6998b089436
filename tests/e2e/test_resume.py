import asyncio
import json
import signal

import pytest

from dagtui import open_session
from dagtui.events import RunStatus
from tests.support.providers import Error, OpenAIServer, Tool

# `slow` waits, the first time only.
PLAN = """
[[steps]]
id = "first"
run = "echo first >> ran; echo Kept"

[[steps]]
id = "slow"
run = "echo slow >> ran; test -e seen || { touch seen; echo waiting; sleep 100; }"
dependencies = ["first"]

[[steps]]
id = "last"
run = "echo last >> ran; cat $DAGTUI_RESULTS/first*"
dependencies = ["first", "slow"]
"""


def held(dagtui, *options):
    live = dagtui.start("run", "--plan", dagtui.write("plan.toml", PLAN), "--json", *options)
    live.until(type="tool_output", step="slow")
    return live


def ran(dagtui):
    return (dagtui.workspace / "ran").read_text().split()


def status(dagtui):
    [run] = json.loads(dagtui("history", "--json").stdout)
    return run["status"]


@pytest.mark.parametrize(
    ("sent", "exit_status", "listed"),
    [(signal.SIGINT, 130, "cancelled"), (signal.SIGKILL, -9, "interrupted")],
    ids=["SIGINT", "SIGKILL"],
)
def test_a_resume_keeps_finished_steps_and_names_the_command_it_repeats(dagtui, sent, exit_status, listed):
    first = held(dagtui).finish(sent)
    assert (first.status, status(dagtui)) == (exit_status, listed)
    (dagtui.workspace / "plan.toml").unlink()

    second = dagtui("resume", "last", "--json")
    assert (second.status, second.events[-1]["answer"].strip()) == (0, "Kept")
    assert ran(dagtui) == ["first", "slow", "slow", "last"]
    assert second.events[0].items() >= {"type": "run_resumed", "run": first.events[0]["run"]}.items()
    [warning] = second.of("warning", code="COMMAND_REPEATED")
    assert "echo slow >> ran" in second.stderr
    assert warning["seq"] < second.of("step", event="started")[0]["seq"]
    events = json.loads(dagtui("export", "last", "--format", "json").stdout)
    assert [event["seq"] for event in events] == list(range(1, second.events[-1]["seq"] + 1))


def test_a_live_run_is_refused_and_a_finished_one_is_not_run_again(dagtui):
    live = held(dagtui)
    assert status(dagtui) == "running"
    for command in (["resume", "last"], ["history", "--delete", "last"]):
        refused = dagtui(*command)
        assert (refused.status != 0, "is live" in refused.stderr) == (True, True)
    run = live.finish(signal.SIGTERM).events[0]["run"]

    workspace, dagtui.workspace = dagtui.workspace, dagtui.home  # from another folder
    answers = [dagtui("resume", run[:6]) for _ in range(2)]
    dagtui.workspace = workspace
    assert [(done.status, done.stdout.strip()) for done in answers] == [(0, "Kept")] * 2
    assert "has finished" in answers[1].stderr
    assert ran(dagtui) == ["first", "slow", "slow", "last"]


def test_a_resume_has_the_run_s_settings_and_no_wider_permissions_than_the_present_ones(dagtui):
    held(dagtui, "--permissions", "auto", "--max-concurrency", 2, "--step-timeout", 77).finish(signal.SIGKILL)
    dagtui.configure('[tools]\npermissions = "read-only"\n[run]\nmax_concurrency = 9\n')

    narrow = dagtui("resume", "last", "--json", "--step-timeout", 88)
    settings = narrow.events[0]["settings"]
    assert (settings["run"]["max_concurrency"], settings["run"]["step_timeout"]) == (2, 88)
    assert (narrow.status, settings["tools"]["permissions"]) == (1, "read-only")
    assert ran(dagtui) == ["first", "slow"]

    assert dagtui("resume", "last", "--permissions", "ask").status == 0
    assert ran(dagtui) == ["first", "slow", "slow", "last"]


async def resumed_here(dagtui, run, server, settings):
    smart = {"model": server.model, "api_base": server.api_base}
    async with open_session(dagtui.workspace, {"models.smart": smart, **settings}) as session:
        return await (await session.resume(run))


def test_one_run_outlives_its_budget_its_account_and_a_kill(dagtui, monkeypatch):
    """Two attempts are made in this process, since each new one takes seconds to load the model library."""
    key, attempt = "sk-resumed-5b1c9e0277", 1
    steps = [{"id": "a", "task": "Look"}, {"id": "b", "task": "Write", "dependencies": ["a"]}]

    def handler(call):
        match call.purpose:
            case "plan" if attempt == 1:
                return {"steps": steps}
            case "plan":
                return {"steps": [{"id": "c", "task": "Write again", "dependencies": ["a"]}]}
            case "step:b" if attempt == 2:
                return Error(429, f"You exceeded your current quota ({key}).", "insufficient_quota")
            case "step:b":
                call.wait()
            case "step:c" if not call.results:
                return Tool("write_file", {"path": "out.txt", "content": "x"})
            case "analysis":
                return {"achieved": True, "confidence": 1, "reasoning": "Done."}
        return f"Text of {call.purpose}."

    with OpenAIServer(handler) as server:
        monkeypatch.setenv("OPENAI_API_KEY", key)
        model = ["--model", server.model, "--api-base", server.api_base]
        options = ["--max-tokens", 200, "--language", "Korean", "--permissions", "auto"]
        spent = dagtui("run", "Write it", "--json", *model, *options)
        assert (spent.status, spent.events[-1]["status"]) == (1, "over_budget")
        assert server.purposes == ["plan", "step:a"]
        assert "dagtui resume" in spent.stderr

        attempt = 2
        run = spent.events[0]["run"]
        broke = asyncio.run(resumed_here(dagtui, run, server, {"run.max_tokens": 5000}))
        assert broke.status is RunStatus.FAILED
        assert "exceeded your current quota" in broke.error

        attempt = 3
        live = dagtui.start("resume", "last", "--json", "--steer")
        server.wait_for("step:b", 2)
        live.type("Keep it short")
        live.until(type="follow_up")
        live.finish(signal.SIGKILL)

        attempt = 4
        done = asyncio.run(resumed_here(dagtui, run, server, {}))

    assert (done.status, done.answer) == (RunStatus.ACHIEVED, "Text of answer.")
    assert [server.purposes.count(each) for each in ("plan", "step:a", "step:b")] == [2, 1, 2]
    assert "[User follow-up]: Keep it short" in server.wait_for("plan", 2).prompt
    assert "Text of step:a." in server.wait_for("step:c").prompt
    assert "Korean" in server.wait_for("answer").prompt
    assert not (dagtui.workspace / "out.txt").exists(), "`auto` was not given again"
    assert done.usage.input_tokens == 100 * (len(server.calls) - 2)
    assert key not in dagtui("export", "last", "--format", "json").stdout


def test_a_run_on_a_model_that_was_found_is_resumed_on_that_one(dagtui):
    def found_at(handler):
        return OpenAIServer(handler, pages={"/v1/models": {"data": [{"id": "found"}]}})

    async def fail_at(server):
        async with open_session(dagtui.workspace, {"api_base": server.api_base}) as session:
            return await session.start("Hello")

    replies = iter([Error(401), {"steps": [], "answer": "Hi."}])
    with found_at(lambda call: next(replies)) as own, found_at(lambda call: "Other") as other:
        assert asyncio.run(fail_at(own)).status is RunStatus.FAILED
        done = dagtui("resume", "last", env={"LM_STUDIO_API_BASE": other.api_base})
    assert (done.stdout, other.calls) == ("Hi.\n", [])
