import pytest

from dagtui.engine.steps.team import best_match
from dagtui.errors import UsageError
from dagtui.settings.schema import SCHEDULERS, Agent
from tests.support.scripted import Gate, plan, step, tool, written

PROMPTS = {"writer": "You draft articles. 글을 작성합니다.", "reviewer": "You find bugs. 코드를 검토합니다."}
TEAM = {f"agents.{name}": {"prompt": prompt} for name, prompt in PROMPTS.items()}


def assignees(t):
    return {each.id: each.assignee for each in t.session.run.last_round.all_steps()}


async def test_an_agent_has_its_own_prompt_model_and_tools(trial, workspace):
    reviewer = {"prompt": "You find bugs.", "model": "fast", "tools": ["read_file"]}
    replies = {"step:a": [tool("write_file", path="x", content=""), "Done."]}
    steps = plan(step("a", assignee="Reviewer"), step("b", assignee="writer"))
    t = trial({"plan": steps, **replies}, TEAM | {"agents.reviewer": reviewer, "tools.permissions": "auto"})
    await t.run()
    request = t.models.calls("step:a")[0]
    assert (request.role, [spec.name for spec in request.tools]) == ("fast", ["read_file", "fail_step"])
    assert "You find bugs." in t.prompt("step:a") and "You find bugs." not in t.prompt("step:b")
    assert t.step("a").tool_uses[0].failed and not (workspace / "x").exists()


async def test_one_agent_runs_several_steps_at_once(trial):
    gates = {"step:a": Gate(), "step:b": Gate()}
    t = trial({"plan": plan(*(step(id, assignee="writer") for id in "ab")), **gates}, TEAM)
    t.start()
    await t.reach(*gates.values())
    assert assignees(t) == {"a": "writer", "b": "writer"}


async def test_an_assignee_who_is_not_on_the_team_warns_and_the_scheduler_picks(trial):
    t = trial({"plan": plan(step("a", assignee="nobody"))}, TEAM)
    await t.run()
    assert (t.warnings, assignees(t)) == (["UNKNOWN_AGENT"], {"a": "writer"})


@pytest.mark.parametrize(
    ("scheduler", "picked"),
    [
        ("dependency-first", {"b": "writer", "a": "reviewer", "c": "writer", "d": "reviewer"}),
        ("round-robin", {"a": "writer", "b": "reviewer", "c": "writer", "d": "reviewer"}),
    ],
)
async def test_agents_rotate_by_descendants_or_by_the_plans_order(trial, scheduler, picked):
    steps = [step("a"), step("b"), step("c", "b"), step("d", "b")]
    t = trial({"plan": plan(*steps)}, TEAM | {"run.scheduler": scheduler})
    await t.run()
    assert assignees(t) == picked


async def test_least_busy_passes_over_an_agent_who_is_still_working(trial):
    steps = [step("slow", assignee="writer"), step("a", assignee="reviewer"), step("b", "a"), step("c", "b")]
    t = trial({"plan": plan(*steps), "step:slow": Gate()}, TEAM | {"run.scheduler": "least-busy"})
    t.start()
    await t.until(lambda: "c" in t.started)
    assert [assignees(t)[id] for id in "bc"] == ["reviewer", "reviewer"]


async def test_capability_match_goes_by_the_tasks_words(trial):
    steps = [step("a", task="Review the patch"), step("b", task="Write the notes")]
    t = trial({"plan": plan(*steps)}, TEAM | {"run.scheduler": "capability-match"})
    await t.run()
    assert assignees(t) == {"a": "reviewer", "b": "writer"}


@pytest.mark.parametrize(
    ("task", "name"),
    [("Is there a BUG here?", "reviewer"), ("이 코드 좀 검토해 줘", "reviewer"), ("Nothing alike", "writer")],
)
def test_the_best_match_shares_most_words_and_the_first_agent_takes_a_tie(task, name):
    assert best_match(task, {name: Agent(prompt=prompt) for name, prompt in PROMPTS.items()}) == name


@pytest.mark.parametrize("scheduler", SCHEDULERS)
async def test_no_scheduler_changes_the_order_of_starts(trial, scheduler):
    steps = [step("wide"), *(step(id, "wide") for id in "abc"), step("x"), step("y", "x"), step("z", "y")]
    t = trial({"plan": plan(*steps)}, TEAM | {"run.scheduler": scheduler, "run.max_concurrency": 1})
    await t.run()
    assert t.started == ["x", "wide", "y", "a", "b", "c", "z"]


async def test_a_fan_outs_children_are_shared_out(trial):
    t = trial({"plan": plan(step("list"), step("each", for_each="list")), "step:list": "a\nb\nc\nd"}, TEAM)
    await t.run()
    assert sorted(child.assignee for child in t.step("each").children) == ["reviewer"] * 2 + ["writer"] * 2


async def test_with_no_usable_plan_each_agent_gets_the_whole_goal(trial):
    t = trial({"plan": "No plan."}, TEAM)
    await t.run("The big goal")
    assert (assignees(t), t.warnings) == ({name: name for name in PROMPTS}, ["NO_USABLE_PLAN"])
    assert all("The big goal" in t.prompt(f"step:{name}") for name in PROMPTS)


async def test_the_single_planner_gives_the_goal_to_the_best_matching_agent(trial):
    t = trial(settings=TEAM | {"run.planner": "single"})
    end = await t.run("Find the bugs in cart.py")
    assert (t.calls, end.answer) == (["step:1", "analysis"], "Result of 1.")
    assert end.steps[0].assignee == "reviewer"


async def test_usage_is_totalled_by_step_agent_and_role(trial):
    steps = [step("a", assignee="writer", model_hint="fast"), step("b", assignee="reviewer")]
    t = trial({"plan": plan(*steps), "step:a": [tool("list_files"), "Done."]}, TEAM)
    end = await t.run()

    def calls(usages):
        return {name: usage.tokens / t.models.usage.tokens for name, usage in usages.items()}

    assert calls({"a": t.step("a").usage, "run": end.usage}) == {"a": 2, "run": 6}
    assert calls(end.usage_by_agent) == {"writer": 2, "reviewer": 1}
    assert calls(end.usage_by_role) == {"fast": 2, "smart": 4}


async def test_a_programs_plan_is_checked_against_the_team_when_it_starts(trial):
    t = trial({}, TEAM)
    with pytest.raises(UsageError, match='assigned to "nobody"'):
        t.session.start("Go", plan=written(step("a", assignee="nobody")))
    await t.run(plan=written(step("a", assignee="Reviewer")))
    assert assignees(t) == {"a": "reviewer"}
