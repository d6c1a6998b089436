import pytest
from msgspec.structs import replace

from dagtui import events as ev
from tests.support.scripted import Gate, plan, step, tool

CHAIN = {"plan": plan(step("a"), step("b", "a"), step("c", "b"))}
CALL = ev.Usage(90, 10, 0.25)


@pytest.mark.parametrize(
    ("key", "cap", "option"), [("max_tokens", 200, "--max-tokens"), ("max_cost", 0.5, "--max-cost")]
)
async def test_no_call_starts_once_the_cap_is_reached_and_the_run_ends_with_what_it_has(
    trial, key, cap, option
):
    t = trial(CHAIN, {f"run.{key}": cap}, usage=CALL)
    end = await t.run()
    assert (end.status, t.calls) == ("over_budget", ["plan", "step:a"])
    assert t.statuses == {"a": "completed", "b": "cancelled", "c": "cancelled"}
    assert "Result of a." in end.answer and option in end.error


async def test_a_call_in_flight_finishes_and_a_step_between_turns_stops(trial):
    replies = {"step:a": (slow := Gate("Paid for.")), "step:b": tool("list_files")}
    t = trial({"plan": plan(step("a"), step("b")), **replies}, {"run.max_tokens": 200}, usage=CALL)
    t.start()
    await t.until(lambda: t.of(ev.StepCompleted))
    slow.open()
    end = await t.end()
    assert (end.status, t.statuses) == ("over_budget", {"a": "completed", "b": "cancelled"})
    assert end.usage.tokens == 300 and "Paid for." in end.answer


async def test_a_cap_reached_before_the_answer_gives_the_analysiss_short_one(trial):
    end = await trial(CHAIN, {"run.max_tokens": 500}, usage=CALL).run()
    assert end.status == "over_budget" and "In short." in end.answer and "not achieved" not in end.answer


async def test_a_cap_reached_by_the_last_call_spoils_nothing(trial):
    assert (await trial(CHAIN, {"run.max_tokens": 600}, usage=CALL).run()).status == "achieved"


async def test_it_warns_once_from_four_fifths_of_the_cap(trial):
    t = trial({"plan": plan(*map(step, "abcdefg"))}, {"run.max_tokens": 1000, "run.max_steps": 7}, usage=CALL)
    await t.run()
    (warning,) = t.of(ev.Warned)
    assert warning.code == "BUDGET_NEAR" and "800 of 1,000 tokens" in warning.message


async def test_an_unknown_price_is_never_zero_and_a_cost_cap_says_that_it_cannot_hold(trial):
    t = trial(CHAIN, {"run.max_cost": 0.01}, usage=ev.Usage(90, 10, None))
    end = await t.run()
    assert (end.status, t.warnings) == ("achieved", ["PRICE_UNKNOWN"])
    assert end.usage.cost is None and t.step("a").usage.cost is None


async def test_the_cap_counts_every_attempt_and_raising_it_goes_on_without_paying_twice(trial):
    t = trial(CHAIN, {"run.max_tokens": 300}, usage=CALL)
    await t.run()
    assert ((await t.resume()).status, len(t.calls)) == ("over_budget", 3)
    end = await t.resume(raised_budget=True)
    assert (end.status, end.usage.tokens) == ("achieved", 600)
    assert t.calls == ["plan", "step:a", "step:b", "step:c", "analysis", "answer"]


async def test_a_cap_that_the_user_has_changed_since_wins_over_the_runs_own(trial):
    t = trial(CHAIN, {"run.max_tokens": 100}, usage=CALL)
    await t.run()
    t.session.configure(replace(t.session.settings, run=replace(t.session.settings.run, max_tokens=None)))
    assert (await t.resume()).status == "achieved"
