"""No request exceeds its window, by the estimate that errs high."""

import itertools
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dagtui import events as ev
from dagtui.commands import MessageStep
from dagtui.engine.prompts.truncation import cut, fitted, tail
from dagtui.messages import Text
from dagtui.models.protocol import ContextOverflow, ModelError, ModelInfo
from dagtui.models.tokens import estimate, estimate_request
from tests.support.scripted import Gate, ScriptedModels, plan, prompt_of, step, tool, verdict

ENGLISH = "The quarterly report shows that sales rose by 12% in the north.\n"
KOREAN = "분기 보고서에 따르면 북부 지역의 매출이 12% 늘었습니다.\n"
ONE_STEP = {"plan": plan(step("a"))}


def reads(count):
    return [tool("read_file", path="long.txt", offset=line) for line in range(1, count + 1)]


def talk_and_read(count):
    """Trimming cannot shorten what the model itself says, so these turns have to be summarised."""
    return [(Text(ENGLISH * 25), call) for call in reads(count)]


def assert_calls_have_their_results(request):
    called = [call for message in request.messages for call in message.tool_calls]
    assert called == [message.answers for message in request.messages if message.role == "tool"]


@pytest.fixture(autouse=True)
def long_file(workspace):
    (workspace / "long.txt").write_text(ENGLISH * 2000)


@pytest.mark.parametrize("window", [4096, 8192, 32_768])
@pytest.mark.parametrize("line", [ENGLISH, KOREAN], ids=["English", "Korean"])
async def test_with_too_much_of_everything_each_request_leaves_a_quarter_for_the_reply(
    trial, workspace, line, window
):
    long = line * 1500
    for name in ("AGENTS.md", "long.txt", *(f"{line[:40].strip()}{number}" for number in range(70))):
        (workspace / name).write_text(long if "." in name[-4:] else "")
    first = plan(step("list"), step("each", for_each="list"), step("a", "each", task=line * 5))
    script = {
        "plan": [plan(answer=long), first, plan(step("b", "a", "each"))],
        "step:list": json.dumps([f"{line.strip()} {number}" for number in range(30)]),
        "step:a": [*reads(4), tuple(reads(8)[4:]), tool("write_file", path="x", content=long), long],
        "step:b": [tool("read_result", step="a"), long],
        "step:*": line * 100,
        "analysis": ["Not JSON.", "Not JSON.", verdict(False, 0.1, long), verdict(reasoning=long)],
        "compact": long,
    }
    t = trial(script, {"tools.permissions": "edit"}, window=window, interactive=False)
    await t.run(line)
    end = await t.run(line * 5, attachments=[ev.Attachment("report.txt", long)])
    assert (end.status, end.answer, end.rounds) == ("achieved", "The answer.", 2)
    assert {each.status for each in t.of(ev.StepCompleted)} == {"completed"}
    sizes = [(request.call, estimate_request(request)) for request in t.models.requests]
    assert [(call, size) for call, size in sizes if size > window * 3 // 4] == []
    for request in t.models.requests:
        assert_calls_have_their_results(request)
        assert request.call == "compact" or request is t.models.requests[0] or line * 5 in prompt_of(request)


async def test_older_turns_are_summarised_by_fast_and_the_latest_stays_whole(trial):
    calls = talk_and_read(6)
    t = trial(ONE_STEP | {"step:a": [*calls, "Done."]}, window=4096)
    await t.run()
    last = t.models.calls("step:a")[-1]
    assert {request.role for request in t.models.calls("compact")} == {"fast"}
    assert "read_file" in t.prompt("compact") and "Do a" in t.prompt("compact")
    assert "A summary." in prompt_of(last) and "Do a" in prompt_of(last)
    assert (last.messages[-1].answers, last.messages[-1].text) == (
        calls[-1][1],
        t.of(ev.StepIterated)[-1].output,
    )
    assert t.step("a").usage.tokens == (len(t.calls) - 2) * t.models.usage.tokens
    assert "A summary." not in "".join(each.text for each in t.of(ev.StepText))


async def test_if_the_summary_fails_older_turns_are_cut_and_the_step_goes_on(trial):
    t = trial(
        ONE_STEP | {"step:a": [*talk_and_read(6), "Done."], "compact": ModelError("Down.")}, window=4096
    )
    assert (await t.run()).answer == "Done."
    assert "compact" in t.calls and "[Truncated]" in t.prompt("step:a")


async def test_what_the_user_told_a_step_is_never_summarised(trial):
    first, *later = talk_and_read(6)
    t = trial(ONE_STEP | {"step:a": [held := Gate(first), *later, "Done."]}, window=4096)
    t.start()
    await t.reach(held)
    t.send(MessageStep("a", "Leave out the south."))
    held.open()
    await t.end()
    assert "compact" in t.calls and t.prompt("step:a").count("Leave out the south.") == 1


async def test_each_role_has_its_own_budget(trial):
    class TwoWindows(ScriptedModels):
        async def describe(self, role):
            return ModelInfo(role, 4096 if role == "fast" else 128_000)

    steps = [step("a"), step("small", "a", model_hint="fast"), step("large", "a")]
    t = trial(models=TwoWindows({"plan": plan(*steps), "step:a": ENGLISH * 500}))
    await t.run()
    assert t.prompt("step:large").count(ENGLISH.strip()) == 500
    assert estimate_request(t.models.calls("step:small")[0]) <= 3072


async def test_a_server_whose_window_is_smaller_than_it_was_said_to_be_is_sent_less(trial):
    def within_4096(*replies):
        waiting = itertools.chain(replies, itertools.repeat(replies[-1]))
        return lambda request: (
            ContextOverflow("Too long.") if estimate_request(request) > 4096 else next(waiting)
        )

    script = {
        "plan": plan(step("a"), step("b", "a")),
        "step:a": within_4096(*reads(3), ENGLISH * 1000),
        "step:b": within_4096("Done."),
        "analysis": within_4096(verdict()),
        "answer": within_4096("The answer."),
        "compact": within_4096("A summary."),
    }
    t = trial(script, window=16_384)
    end = await t.run()
    assert (end.answer, t.statuses) == ("The answer.", {"a": "completed", "b": "completed"})


async def test_a_goal_that_cannot_fit_is_refused_with_the_window_and_never_sent(trial):
    t = trial(ONE_STEP, window=4096)
    end = await t.run(KOREAN * 200)
    assert (end.status, t.calls) == ("failed", []) and "4,096" in end.error and "context_window" in end.error


TEXTS = st.builds(str.__mul__, st.text("aZ7 .\n한😀", max_size=12), st.integers(0, 200))


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.lists(st.tuples(TEXTS, TEXTS), max_size=30), TEXTS, st.integers(20, 2000))
def test_whatever_is_cut_fits(entries, text, tokens):
    assert max(map(estimate, [fitted(entries, tokens), cut(text, tokens), tail(text, tokens)])) <= tokens
    assert text.startswith(cut(text, tokens).removesuffix("\n[Truncated]")) and text.endswith(
        tail(text, tokens)
    )
