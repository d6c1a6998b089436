import json

import pytest

from dagtui import events as ev
from dagtui.commands import Approve, Cancel, RetryStep, Steer, StopStep
from dagtui.models.protocol import ModelError
from tests.support.scripted import Gate, command, plan, step, verdict, written

STEPS = (step("list"), step("each", for_each="list", task="Review {item}."), step("sum", "each"))
CHILDREN = ["each[1]", "each[2]", "each[3]"]


def script(items=("red", "green", "blue"), **replies):
    """Replies are given by child: `_2` is for `each[2]`."""
    children = {f"step:each[{name[1:]}]": reply for name, reply in replies.items()}
    return {"plan": plan(*STEPS), "step:list": json.dumps(list(items)), **children}


@pytest.mark.parametrize(
    "listed", ['["red", "초록"]', "red\r\n\r\n초록\r\n", '```json\n["red", "초록"]\n```']
)
async def test_each_item_gets_a_child_and_dependents_get_every_result(trial, listed):
    t = trial(script() | {"step:list": listed})
    end = await t.run()
    assert [each.id for each in end.steps] == ["list", "each", "each[1]", "each[2]", "sum"]
    assert "Review 초록." in t.prompt("step:each[2]") and "red" not in t.prompt("step:each[2]").split()
    assert "Result of each[1]." in t.prompt("step:sum") and "Result of each[2]." in t.prompt("step:sum")
    assert t.step("each").usage == t.step("each[1]").usage + t.step("each[2]").usage


async def test_a_command_gets_its_item_in_the_environment_and_never_in_its_text(trial, workspace):
    items = ["a b", "$(touch made)", "'; touch made; '"]
    (workspace / "items").write_text("\n".join(items))
    steps = [
        command("list", "cat items"),
        command("each", 'echo "$ITEM"', for_each="list"),
        command("sum", 'for n in 1 2 3; do cat "$DAGTUI_RESULTS/each[$n]"; done', "each"),
    ]
    end = await trial(configured=False).run(plan=written(*steps))
    assert end.answer.split("\n") == items and not (workspace / "made").exists()


async def test_a_fan_out_over_another_gets_its_results_in_one_file(trial):
    steps = [
        command("list", "seq 3"),
        command("each", 'echo "x$ITEM"', for_each="list"),
        command("again", 'cd "$DAGTUI_RESULTS"; echo * $(grep -c ^x each)', for_each="each"),
    ]
    t = trial(configured=False)
    await t.run(plan=written(*steps))
    assert [child.result for child in t.step("again").children] == ["each 3\n"] * 3


@pytest.mark.parametrize("fanned", [True, False])
async def test_output_past_the_limit_is_never_cut_in_silence(trial, fanned):
    long = command("list", "for n in 1 2 3; do printf '%0400000d\\n' $n; done")
    after = command("next", "true", for_each="list") if fanned else command("next", "true", "list")
    t = trial(configured=False)
    await t.run(plan=written(long, after))
    if fanned:
        assert "limit of 1,000,000" in t.step("list").error and t.statuses["next"] == "skipped"
    else:
        assert [warning.code for warning in t.session.run.warnings] == ["OUTPUT_CUT"]
        assert t.statuses["next"] == "completed"


async def test_no_items_is_no_failure(trial):
    t = trial(script([]))
    await t.run()
    assert t.statuses == dict.fromkeys(["list", "each", "sum"], "completed")


async def test_children_share_the_slots_and_their_fan_out_holds_none(trial):
    first, second = Gate(), Gate()
    t = trial(script(_1=first, _2=second), {"run.max_concurrency": 2})
    t.start()
    await t.reach(first, second)
    assert [t.statuses[child] for child in CHILDREN] == ["running", "running", "pending"]


async def test_a_failed_child_fails_the_step_after_its_siblings_finish(trial):
    t = trial(script(_1=ModelError("Down."), _3=(last := Gate())))
    t.start()
    await last.reached.wait()
    await t.until(lambda: t.step("each[1]").finished)
    assert t.statuses["each"] == "running"
    last.open()
    await t.end()
    assert [t.statuses[id] for id in ("each[3]", "each", "sum")] == ["completed", "failed", "skipped"]
    assert "1 of 3 items failed" in t.step("each").error and t.step("sum").blocked_by == "each"


@pytest.mark.parametrize("retry", [RetryStep("each"), RetryStep("each[2]"), None])
async def test_a_retry_or_a_resume_runs_only_the_failed_children(trial, retry):
    t = trial(script(_2=[ModelError("Down."), "Mended."]))
    await t.run(plan=written(*STEPS))
    t.models.requests.clear()
    end = await t.resume(retry=retry)
    assert (end.status, t.calls) == ("achieved", ["step:each[2]", "step:sum"])
    assert "Mended." in t.prompt("step:sum") and "Result of each[1]." in t.prompt("step:sum")


async def test_a_replan_that_restates_it_runs_only_the_failed_children(trial):
    t = trial(script(_2=[ModelError("Down."), "Mended."]) | {"analysis": [verdict(False, 0.1), verdict()]})
    end = await t.run()
    assert (end.status, end.rounds) == ("achieved", 2)
    assert [t.calls.count(f"step:{id}") for id in ("list", *CHILDREN)] == [1, 1, 2, 1]


async def test_editing_the_task_runs_every_child_again(trial):
    t = trial(script())
    await t.run()
    await t.resume(retry=RetryStep("each", task="Paint {item}."))
    assert [t.calls.count(f"step:{id}") for id in ("list", *CHILDREN)] == [1, 2, 2, 2]
    assert "Paint blue." in t.prompt("step:each[3]")


async def test_a_new_list_makes_new_children(trial):
    t = trial(script() | {"step:list": ["red\ngreen\nblue", "pink"]})
    await t.run()
    end = await t.resume(retry=RetryStep("list"))
    assert [each.id for each in end.steps] == ["list", "each", "each[1]", "sum"]
    assert "pink" in t.prompt("step:each[1]") and "each[2]" not in t.prompt("step:sum")


async def test_stopping_it_stops_its_children(trial):
    t = trial(script(_2=(held := Gate())), {"run.max_concurrency": 1})
    t.start()
    await t.reach(held)
    t.send(StopStep("each"))
    await t.end()
    assert [t.statuses[id] for id in (*CHILDREN, "each")] == ["completed", *["cancelled"] * 3]


async def test_a_follow_up_skips_the_children_that_wait(trial):
    replies = script(_1=(held := Gate())) | {"plan": [plan(*STEPS), plan(step("other"))]}
    t = trial(replies, {"run.max_concurrency": 1})
    t.start()
    await t.reach(held)
    t.send(Steer("Do something else"))
    held.open()
    await t.end()
    assert t.started == ["list", "each", "each[1]", "other"]


async def test_a_cancelled_one_reports_what_its_children_cost(trial):
    t = trial(script(_3=(held := Gate())), {"run.max_concurrency": 1})
    t.start()
    await t.reach(held)
    t.send(Cancel())
    await t.end()
    assert t.step("each").usage == t.models.usage + t.models.usage


@pytest.mark.parametrize(("choice", "ran"), [(ev.Choice.ONCE, 26), (ev.Choice.REFUSE, 0)])
async def test_past_25_items_it_asks_first(trial, choice, ran):
    t = trial(script(range(26)))
    t.start()
    await t.until(lambda: t.of(ev.ApprovalAsked))
    assert (t.of(ev.ApprovalAsked)[0].target, t.started) == ("26 items", ["list", "each"])
    t.send(Approve(t.of(ev.ApprovalAsked)[0].id, choice))
    await t.end()
    assert sum(call.startswith("step:each[") for call in t.calls) == ran


async def test_25_items_run_unasked(trial):
    t = trial(script(range(25)))
    assert (await t.run()).status == "achieved" and not t.of(ev.ApprovalAsked)


async def test_1000_items_run_in_order_and_all_reach_the_dependent(trial):
    t = trial(script(range(1000)), interactive=False)
    assert (await t.run()).status == "achieved"
    assert t.started[2:-1] == [f"each[{number}]" for number in range(1, 1001)]
    assert t.prompt("step:sum").count("Result of each[") == 1000


async def test_1001_items_are_refused_by_the_limits_name(trial):
    t = trial(script(range(1001)), interactive=False)
    await t.run()
    assert t.started == ["list", "each"] and "the limit is 1,000" in t.step("each").error
