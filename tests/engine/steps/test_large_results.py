import re

import pytest

from dagtui import events as ev
from dagtui.models.protocol import ModelError
from dagtui.models.tokens import estimate_request
from tests.support.scripted import Gate, command, plan, prompt_of, step, tool, written


def result(number):
    return f"First of {number}. {'The quick brown fox jumps over the lazy dog. ' * 33}Code C{number}X."


def gathering(count, *more, goal=None):
    steps = command("list", f"seq {count}"), step("each", "list", for_each="list", task="Study {item}. " * 30)
    return written(*steps, *more, goal=goal)


def codes(text):
    return re.findall(r"C\d+X", text)


SCRIPT = {
    "step:*": lambda request: result(re.search(r"\d+", request.call)[0]),
    "step:sum": "Summed.",
    "compact": lambda request: " ".join(codes(prompt_of(request))),
}


async def test_results_that_fit_half_of_the_window_are_given_whole(trial):
    t = trial(SCRIPT, window=32_000, profile="full", interactive=False)
    await t.run(plan=gathering(38, step("sum", "each")))
    assert all(result(number) in t.prompt("step:sum") for number in range(1, 39))
    assert "compact" not in t.calls and t.warnings == []


@pytest.mark.parametrize("reader", ["step:sum", "answer"])
async def test_results_that_do_not_fit_are_all_read_and_condensed_for_the_task(trial, reader):
    t = trial(SCRIPT, window=4096)
    for_step = reader == "step:sum"
    await t.run(plan=gathering(20, step("sum", "each")) if for_step else gathering(20, goal="Add up"))
    assert codes(t.prompt(reader)) == [f"C{number}X" for number in range(1, 21)]
    batches = list(map(prompt_of, t.models.calls("compact")))
    assert all(any(result(number) in batch for batch in batches) for number in range(1, 21))
    assert all(("Do sum" if for_step else "Add up") in batch for batch in batches)
    assert max(map(estimate_request, t.models.requests)) <= 3072
    assert t.warnings == ["RESULTS_CONDENSED"]
    assert [event.done for event in t.of(ev.Condensing)] == list(range(len(batches) + 1))
    assert {each.step for each in t.of(ev.Spent) if each.call == "compact"} == {"sum" if for_step else None}


async def test_condensing_shows_on_its_step_and_holds_no_other_back(trial):
    t = trial(SCRIPT | {"compact": (gate := Gate()), "step:other": "Other."}, window=4096)
    waits = command("waits", "true", "each")
    t.start(plan=gathering(8, step("sum", "each"), waits, step("other", "waits")))
    await t.reach(gate)
    await t.until(lambda: t.step("other").finished)
    assert (t.step("sum").condensing.results, t.step("sum").condensing.done) == (8, 0)
    gate.open()
    await t.end()
    assert t.step("sum").condensing is None and t.step("sum").result == "Summed."


async def test_a_result_too_long_for_a_batch_keeps_its_ends_and_says_how_to_read_on(trial):
    long = " ".join(f"w{number}" for number in range(9000))

    def read_on(request):
        return tool("read_result", step="a", offset=int(re.search(r"offset=(\d+)", prompt_of(request))[1]))

    script = {"step:a": long, "step:b": "One cherry.", "step:z": [read_on, "Done."]}
    t = trial({"plan": plan(step("a"), step("b"), step("z", "a", "b")), **script}, window=8192)
    await t.run()
    given = t.prompt("step:z", 0)
    head = given.partition("Result: w0")[2].partition("\n[Dependency context truncated]")[0]
    assert long.startswith("w0" + head + t.of(ev.StepIterated)[0].output[:100])
    assert "w8999" in given and "One cherry." in given
    assert "w8999" in t.prompt("answer") and t.warnings == ["RESULT_CUT", "RESULT_CUT"]


@pytest.mark.parametrize("compact", [ModelError("The server is down."), result(0) * 3])
async def test_when_condensing_fails_the_cut_is_reported(trial, compact):
    t = trial(SCRIPT | {"compact": compact}, window=4096)
    await t.run(plan=gathering(10, step("sum", "each")))
    assert "[Dependency context truncated]" in t.prompt("step:sum") and "RESULT_CUT" in t.warnings
    assert estimate_request(t.models.calls("step:sum")[0]) <= 3072
