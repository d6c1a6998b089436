"""Going on from the last turn, the last report, timeouts, and making room."""

import itertools

import pytest

from dagtui import events as ev
from dagtui.commands import Cancel, MessageStep, RetryStep, UndoChanges
from dagtui.engine.agent.compaction import ContextWindow
from dagtui.messages import Message, Reasoning
from dagtui.models.protocol import ModelError
from dagtui.state import fold
from tests.engine.steps.test_executing import time_passes
from tests.support.scripted import Gate, ScriptedModels, plan, step, tool, verdict

ONE_STEP = {"plan": plan(step("a"))}
AUTO = {"tools.permissions": "auto"}


def by_turn(*replies):
    """Reply by the number of the model's turns in the request, as a real model's reply follows from it."""
    return lambda request: replies[sum(message.role == "assistant" for message in request.messages)]


@pytest.mark.parametrize("profile", ["small", "full"])
async def test_after_a_crash_at_any_event_no_turn_is_asked_for_twice_and_no_call_runs_again(
    trial, workspace, profile
):
    first = (tool("list_files"), tool("run_command", command="echo 1 >> log"), tool("list_files"))
    script = ONE_STEP | {"step:a": by_turn(first, tool("run_command", command="echo 2 >> log"), "Done.")}
    whole = trial(script, AUTO, profile=profile)
    await whole.run()
    for cut in range(whole.of(ev.StepStarted)[0].seq, whole.of(ev.StepCompleted)[0].seq):
        stored, t = whole.events[:cut], trial(script, AUTO, profile=profile)
        (workspace / "log").write_text("")
        t.session.runs = [fold(stored)]
        t.session.run.mark_interrupted()
        assert (await t.resume()).answer == "Done."
        messages = tuple(event.message for event in stored if isinstance(event, ev.MessageAdded))
        turns = sum(message.role == "assistant" for message in messages)
        requests = t.models.calls("step:a")
        assert len(requests) == 3 - turns and (workspace / "log").read_text().split() == ["1", "2"][turns:]
        assert all(request.messages[: len(messages)] == messages for request in requests)
        open_calls = sum(isinstance(e, ev.ToolStarted) for e in stored) - sum(
            m.role == "tool" for m in messages
        )
        assert all(t.prompt("step:a").count("interrupted during this call") == open_calls for _ in requests)


async def test_a_spent_budget_loses_no_turn_and_sends_reasoning_back_unchanged(trial):
    signed = Reasoning({"model": "m", "signature": "sig/+="})
    script = ONE_STEP | {"step:a": by_turn((signed, tool("list_files")), "Done.")}
    t = trial(script, {"run.max_tokens": 900}, stored=True)
    assert (await t.run()).status == "over_budget"
    second = trial(script, stored=True, named=["run.max_tokens"])
    assert (await second.resume(run=t.session.run.id)).status == "achieved"
    (request,) = second.models.calls("step:a")
    assert signed in request.messages[2].parts and second.of(ev.StepStarted)[0].continued


async def test_a_continued_step_hears_each_message_once_and_is_told_of_an_undo(trial):
    held = [Gate(tool("write_file", path="x", content="x")), Gate()]
    t = trial(ONE_STEP | {"step:a": [*held, "Done."]}, AUTO, stored=True)
    t.start()
    await t.reach(held[0])
    t.send(MessageStep("a", "Early."))
    held[0].open()
    await t.reach(held[1])
    t.send(MessageStep("a", "Late."))
    t.send(Cancel())
    await t.end()
    await t.session.submit(UndoChanges())
    await t.resume()
    assert [t.prompt("step:a").count(text) for text in ("Early.", "Late.", "undid your changes to: x")] == [
        1
    ] * 3


async def test_a_retry_starts_anew_and_so_does_a_step_that_gave_up(trial):
    replies = [tool("list_files"), ModelError("Down."), tool("fail_step", reason="No."), "Done."]
    t = trial(ONE_STEP | {"step:a": replies, "analysis": verdict(False)})
    await t.run()
    await t.resume(retry=RetryStep("a"))
    await t.resume()
    assert [len(request.messages) for request in t.models.calls("step:a")] == [2, 4, 2, 2]


async def test_at_the_turn_limit_the_last_report_is_kept_for_the_user_and_the_next_plan(trial):
    numbers = itertools.count()

    def reply(request):
        return tool("read_result", step=str(next(numbers))) if request.tools_allowed else "Half is done."

    script = {"plan": [plan(step("a")), plan(step("b"))], "step:*": reply, "analysis": verdict(False, 0.1)}
    t = trial(script, {"run.max_turns": 3, "run.max_rounds": 2})
    end = await t.run()
    assert [request.tools_allowed for request in t.models.calls("step:a")] == [True, True, True, False]
    assert (t.step("b").status, t.step("b").result) == ("failed", "Half is done.")
    assert "3 model turns" in t.step("b").error
    assert all("Half is done." in text for text in (end.answer, t.prompt("plan"), t.prompt("analysis")))


async def test_flipping_between_two_edits_is_stuck_and_testing_between_new_edits_is_not(trial):
    def edits(name, contents):
        turns = [(tool("write_file", path=name, content=text), tool("list_files")) for text in contents]
        waiting = iter([*turns, "Done."])
        return ONE_STEP | {"step:a": lambda request: next(waiting) if request.tools_allowed else "I am lost."}

    stuck = trial(edits("x", "ab" * 8), AUTO)
    await stuck.run()
    assert (stuck.step("a").result, stuck.step("a").error[:5]) == ("I am lost.", "Stuck")
    last = stuck.models.calls("step:a")[-1].messages
    assert [m.answers for m in last if m.answers] == [call for m in last for call in m.tool_calls]
    working = trial(edits("y", "abcdefgh"), AUTO)
    assert (await working.run()).answer == "Done."


async def test_waiting_on_a_background_command_is_not_being_stuck(trial):
    start = tool("run_command", command="sleep 600", background=True)
    waits = [tool("command_output", id=1, wait=0.01) for _ in range(7)]
    t = trial(ONE_STEP | {"step:a": [start, *waits, "Done."]}, AUTO, profile="full")
    assert (await t.run()).answer == "Done."


@pytest.mark.parametrize(("settings", "status"), [({}, "completed"), ({"run.step_timeout": 600}, "failed")])
async def test_only_a_timeout_that_was_set_limits_a_step_that_makes_progress(
    trial, monkeypatch, settings, status
):
    first, second = Gate(tool("list_files")), Gate()
    t = trial(ONE_STEP | {"step:a": [first, second]}, settings)
    t.start()
    for gate in (first, second):
        await t.reach(gate)
        await time_passes(monkeypatch, 400)
        gate.open()
    await t.end()
    assert t.statuses == {"a": status}


async def test_old_results_lose_their_bulk_before_anything_is_summarised(trial, workspace):
    (workspace / "long.txt").write_text("The quarterly report shows that sales rose.\n" * 2000)
    signed = Reasoning({"model": "m"})
    reads = [(signed, tool("read_file", path="long.txt", offset=line, limit=300)) for line in range(1, 12)]
    t = trial(models=ScriptedModels(ONE_STEP | {"step:a": [*reads, "Done."]}, window=32_000, profile="full"))
    await t.run()
    requests, trims = t.models.calls("step:a"), t.of(ev.MessagesReplaced)
    changed = [b for a, b in itertools.pairwise(requests) if b.messages[: len(a.messages)] != a.messages]
    assert "compact" not in t.calls and 0 < len(changed) == len(trims) <= 3
    for request in changed:
        assert not any(message.reasoning for message in request.messages)
        assert (
            "removed to make room" in request.messages[3].text and "removed" not in request.messages[-1].text
        )
    assert len(requests[-1].messages) == 2 + 2 * len(reads)


async def test_a_message_from_the_user_is_still_last_after_a_summary():
    async def summarise(entries, tokens):
        return "A summary."

    said = [("system", "Rules."), ("user", "Task."), ("assistant", "word " * 2000), ("user", "Not a list.")]
    said += [("assistant", "Done."), ("user", "[User message]: In Korean, please.")]
    context = ContextWindow([Message.of(*each) for each in said])
    await context.fit(1000, summarise)
    assert [(each.role, each.text) for each in context.messages[-2:]] == said[-2:]
    assert context.size <= 1000


async def test_a_folders_instructions_come_again_after_they_were_trimmed(trial, workspace):
    (workspace / "sub").mkdir()
    (workspace / "sub" / "AGENTS.md").write_text("Be careful. " * 50 + "Never use tabs.")
    for number in range(12):
        (workspace / f"{number}.txt").write_text(f"some words of file {number}\n" * 300)
    reads = [tool("read_file", path=f"{number}.txt") for number in range(12)]
    replies = [tool("list_files", path="sub"), *reads, tool("list_files", path="sub"), "Done."]
    t = trial({"plan": plan(step("a")), "step:a": replies}, profile="full", window=32_000)
    await t.run()
    assert "Never use tabs." not in t.prompt("step:a", -2) and "compact" not in t.calls
    assert "Never use tabs." in t.prompt("step:a")
