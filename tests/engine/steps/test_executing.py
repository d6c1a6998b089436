import asyncio

import pytest

from dagtui import events as ev
from dagtui.commands import Approve
from dagtui.events import Choice
from dagtui.models.protocol import AccountError, ModelError
from tests.support.scripted import Gate, plan, step, tool

ONE_SLOT = {"run.max_concurrency": 1}


async def test_ties_go_in_natural_id_order(trial):
    t = trial({"plan": plan(*map(step, ["10", "2", "t10", "1", "t9"]))}, ONE_SLOT)
    await t.run()
    assert t.started == ["1", "2", "10", "t9", "t10"]


async def test_the_longest_chain_of_dependents_goes_first(trial):
    wide = [step("b"), step("b1", "b"), step("b2", "b"), step("b3", "b")]
    t = trial({"plan": plan(step("a"), *wide, step("z"), step("y", "z"), step("x", "y"))}, ONE_SLOT)
    await t.run()
    assert t.started == ["z", "b", "y", "a", "b1", "b2", "b3", "x"]


async def test_five_steps_run_at_once_and_a_freed_slot_is_taken(trial):
    gates = {str(number): Gate() for number in range(1, 8)}
    t = trial({"plan": plan(*map(step, gates))} | {f"step:{id}": gate for id, gate in gates.items()})
    t.start()
    await t.reach(*list(gates.values())[:5])
    assert t.started == list("12345")
    gates["3"].open()
    await t.reach(gates["6"])
    assert t.started == list("123456")


async def test_stages_are_not_barriers(trial):
    slow = Gate()
    t = trial({"plan": plan(step("slow"), step("a"), step("b", "a"), step("c", "b")), "step:slow": slow})
    t.start()
    await t.until(lambda: len(t.of(ev.StepCompleted)) == 3)
    assert t.statuses == {"slow": "running", "a": "completed", "b": "completed", "c": "completed"}


async def test_failure_cascades_strictly_and_unrelated_branches_finish(trial):
    steps = [step("a"), step("ok"), step("b", "ok", "a"), step("c", "b"), step("d", "ok")]
    t = trial({"plan": plan(*steps), "step:a": ModelError("The server failed.")})
    end = await t.run()
    assert [(s.id, s.status, s.blocked_by) for s in end.steps] == [
        ("a", "failed", None),
        ("ok", "completed", None),
        ("b", "skipped", "a"),
        ("c", "skipped", "b"),
        ("d", "completed", None),
    ]
    assert t.step("a").error == "The server failed."
    assert sorted(t.started) == ["a", "d", "ok"]


async def test_a_step_reports_its_start_each_tool_call_and_its_end(trial, workspace):
    (workspace / "a.txt").write_text("hello")
    turns = [(tool("read_file", path="a.txt"), tool("list_files")), "It says hello."]
    t = trial({"plan": plan(step("a")), "step:a": turns})
    await t.run()
    started, *iterations, completed = t.of(ev.StepStarted | ev.StepIterated | ev.StepCompleted)
    assert (started.event, started.model, started.assignee) == ("started", "smart-model", None)
    assert sorted((each.tool, each.arguments, each.output) for each in iterations) == [
        ("list_files", {}, "a.txt"),
        ("read_file", {"path": "a.txt"}, "hello"),
    ]
    assert (completed.status, completed.result) == ("completed", "It says hello.")
    assert completed.usage == ev.Usage(800, 120, 0.004)


async def test_text_streams_before_the_reply_is_whole(trial):
    gate = Gate(" world", first="Hello")
    t = trial({"plan": plan(step("a")), "step:a": gate})
    t.start()
    await t.reach(gate)
    assert [event.text for event in t.of(ev.StepText)] == ["Hello"]


async def test_a_step_times_out_and_its_stream_is_closed(trial):
    gate = Gate()
    t = trial({"plan": plan(step("a"), step("b", "a")), "step:a": gate}, {"run.step_timeout": 0.01})
    await t.run()
    assert t.statuses == {"a": "failed", "b": "skipped"}
    assert "step_timeout" in t.step("a").error
    assert gate.dropped.is_set() or not gate.reached.is_set()


async def time_passes(monkeypatch, seconds):
    """Move the clock on in small steps, since one leap would look like a suspension."""
    loop = asyncio.get_running_loop()
    now, passed = loop.time, 0.0
    monkeypatch.setattr(loop, "time", lambda: now() + passed)
    while passed < seconds:
        passed += 0.1
        await asyncio.sleep(0)


async def test_the_timeout_does_not_count_time_spent_waiting_for_the_user(trial, monkeypatch):
    after = Gate()
    t = trial({"plan": plan(step("a")), "step:a": [tool("write_file", path="x", content="x"), after]})
    t.start()
    await t.until(lambda: t.session.run.questions)
    await time_passes(monkeypatch, 660)
    t.send(Approve(t.of(ev.ApprovalAsked)[0].id, Choice.ONCE))
    await t.reach(after)
    assert t.statuses == {"a": "running"}
    await time_passes(monkeypatch, 660)
    await t.end()
    assert "step_timeout" in t.step("a").error


async def test_the_timeout_does_not_count_time_in_a_servers_queue(trial, monkeypatch):
    class Queued(Gate):
        async def passed(self, watcher):
            watcher.queued(True)
            reply = await super().passed(watcher)
            watcher.queued(False)
            return reply

    t = trial({"plan": plan(step("a")), "step:a": (gate := Queued())})
    t.start()
    await t.reach(gate)
    await time_passes(monkeypatch, 660)
    gate.open()
    await t.end()
    assert t.statuses == {"a": "completed"}


async def test_an_empty_account_ends_the_run_at_once(trial):
    other, empty = Gate(), Gate(AccountError("No credit is left.", "Check OPENAI_API_KEY."))
    script = {"plan": plan(*map(step, "abcd")), "step:b": other, "step:c": empty}
    t = trial(script | {"step:d": Gate()}, {"run.max_concurrency": 2})
    t.start()
    await t.reach(other, empty)
    empty.open()
    end = await t.end()
    assert (end.status, end.error) == ("failed", "No credit is left.\nCheck OPENAI_API_KEY.")
    assert t.statuses == {"a": "completed", "b": "cancelled", "c": "failed", "d": "cancelled"}
    assert other.dropped.is_set() and t.calls == ["plan", "step:a", "step:b", "step:c"]
    assert "Result of a." in end.answer


@pytest.mark.parametrize("call", ["plan", "analysis", "answer"])
async def test_a_wrong_key_fails_the_run_in_any_call(trial, call):
    t = trial({"plan": plan(step("a"), step("b")), call: AccountError("The key is wrong.")})
    end = await t.run()
    assert (end.status, end.error) == ("failed", "The key is wrong.")
    assert t.calls[-1] == call and t.calls.count(call) == 1
