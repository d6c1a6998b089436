import pytest

from dagtui import events as ev
from dagtui.commands import AnswerQuestion, StopStep
from dagtui.errors import DagtuiError
from tests.support.scripted import Gate, plan, step, tool

ASK = tool("ask_user", question="Which colour?", options=["Red", "Blue"])


async def asked(t):
    t.start()
    await t.until(lambda: t.session.run.questions)
    return t.of(ev.QuestionAsked)[0]


async def test_a_question_lends_its_slot_and_gets_it_back_before_a_new_step(trial):
    script = {"plan": plan(*map(step, "abc")), "step:a": [ASK, "Done."], "step:b": (other := Gate())}
    t = trial(script, {"run.max_concurrency": 1}, profile="full")
    question = await asked(t)
    assert (question.step, question.question, question.options) == ("a", "Which colour?", ("Red", "Blue"))
    await t.reach(other)
    t.send(AnswerQuestion(question.id, "Green"))
    assert not t.session.run.questions and t.calls.count("step:a") == 1
    other.open()
    await t.end()
    assert [call for call in t.calls if call.startswith("step")] == ["step:a", "step:b", "step:a", "step:c"]
    assert t.models.calls("step:a")[1].messages[-1].text == "The user answered: Green"
    for call in ("step:c", "analysis", "answer"):
        assert "Which colour?\n[User answer]: Green" in t.prompt(call)


async def test_an_empty_answer_leaves_the_choice_to_the_agent(trial):
    t = trial({"plan": plan(step("a")), "step:a": [ASK, "Done."]}, profile="full")
    t.send(AnswerQuestion((await asked(t)).id, " "))
    await t.end()
    assert "left this to you" in t.prompt("step:a")


async def test_a_stopped_steps_question_is_withdrawn(trial):
    t = trial({"plan": plan(step("a"), step("b")), "step:a": ASK, "step:b": Gate()}, profile="full")
    question = await asked(t)
    t.send(StopStep("a"))
    await t.until(lambda: t.step("a").finished)
    assert not t.session.run.questions
    with pytest.raises(DagtuiError, match="no longer waiting"):
        t.send(AnswerQuestion(question.id, "Red"))


@pytest.mark.parametrize(
    "arguments", [{"question": " "}, {"question": "?", "options": list("0123456789")}, {}]
)
async def test_a_bad_question_goes_back_to_the_model(trial, arguments):
    t = trial({"plan": plan(step("a")), "step:a": [tool("ask_user", **arguments), "Done."]}, profile="full")
    assert (await t.run()).answer == "Done."
    assert t.of(ev.StepIterated)[0].failed and not t.of(ev.QuestionAsked)


async def test_with_nobody_to_ask_the_tool_is_not_offered(trial):
    t = trial({"plan": plan(step("a"))}, profile="full", interactive=False)
    await t.run()
    assert "ask_user" not in str(t.models.calls("step:a")[0].tools) + t.prompt("plan")
