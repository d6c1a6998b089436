import pytest

from dagtui import events as ev
from dagtui.models.protocol import ModelError
from tests.support.scripted import Gate, plan, step, tool, verdict
from tests.support.site import ARTICLE, serving

TWO_STEPS = {"plan": plan(step("a"), step("b"))}
NOT_ACHIEVED = verdict(False, 0.9, "The port is nowhere.")


def streamed(t):
    return [getattr(event, "text", None) for event in t.of(ev.AnswerDelta | ev.AnswerReset)]


async def test_smart_streams_the_answer_from_the_goal_the_results_and_the_reasoning(trial):
    t = trial(TWO_STEPS | {"answer": Gate(" world", first="Hello")}, {"run.language": "Finnish"})
    t.models.script["answer"].open()
    end = await t.run("The goal")
    told = ["The goal", "Result of a.", "Result of b.", "The results cover the goal.", "Finnish"]
    assert [each for each in told if each not in t.prompt("answer")] == []
    assert (streamed(t), end.answer) == (["Hello", " world"], "Hello world")
    assert t.models.calls("answer")[0].role == "smart"


async def test_a_one_step_run_is_analysed_and_its_result_is_its_answer(trial):
    t = trial({"plan": plan(step("a"))})
    end = await t.run()
    assert (t.calls, end.answer, streamed(t)) == (
        ["plan", "step:a", "analysis"],
        "Result of a.",
        [end.answer],
    )


async def test_if_the_stream_fails_final_answer_replaces_it(trial):
    (cut := Gate(ModelError("The stream was cut."), first="Half an ans")).open()
    t = trial(TWO_STEPS | {"answer": cut})
    end = await t.run()
    assert (end.status, end.answer, t.warnings) == ("achieved", "In short.", ["ANSWER_FAILED"])
    assert streamed(t) == ["Half an ans", None, "In short."]


@pytest.mark.parametrize("reply", [" \n", ModelError("Down.")])
async def test_an_answer_is_never_empty(trial, reply):
    t = trial(TWO_STEPS | {"answer": reply, "analysis": verdict(final_answer="")})
    assert (await t.run()).answer == "**a**\n\nResult of a.\n\n---\n\n**b**\n\nResult of b."


async def test_not_achieved_says_why_then_gives_each_completed_result(trial):
    script = {"plan": plan(*map(step, "abc")), "step:b": tool("fail_step", reason="No such file.")}
    t = trial(script | {"analysis": NOT_ACHIEVED})
    opening, *results = (await t.run()).answer.split("\n\n---\n\n")
    assert all(each in opening for each in ("not achieved", "The port is nowhere.", "No such file."))
    assert results == ["**a**\n\nResult of a.", "**c**\n\nResult of c."]
    assert "answer" not in t.calls


@pytest.mark.parametrize(
    ("goal", "says"), [("Find it", "not achieved."), ("포트를 찾아줘", "달성하지 못했습니다")]
)
async def test_not_achieved_with_no_result(trial, goal, says):
    t = trial(TWO_STEPS | {"step:*": ModelError("Down."), "analysis": NOT_ACHIEVED})
    answer = (await t.run(goal)).answer
    assert says in answer and answer.endswith("(goal not achieved)")


@pytest.mark.parametrize("others", [(), ("b",)])
async def test_the_sources_of_fetched_pages_are_carried_into_the_answer(trial, others):
    with serving() as site:
        page, missing = site.add("/tides", ARTICLE), site.address("/missing")
        turns = [(tool("fetch_url", url=page), tool("fetch_url", url=missing)), "Nine metres."]
        script = {"plan": plan(step("a"), *map(step, others)), "step:a": turns}
        t = trial(script, {"tools.allow": ["fetch_url:127.0.0.1"]})
        end = await t.run()
    assert end.answer.count(page) == 1 and missing not in end.answer
    assert "".join(streamed(t)) == end.answer
    assert not others or page in t.prompt("answer")


async def test_an_answer_says_how_many_failures_it_does_not_list(trial):
    script = {"plan": plan(*(step(f"s{number}") for number in range(13))), "analysis": verdict(False)}
    end = await trial(script | {"step:*": tool("fail_step", reason="Stuck here.")}).run()
    assert end.answer.count("Stuck here.") == 10 and "3 more" in end.answer
