import random
import re

import pytest

from dagtui.commands import StartPlan
from dagtui.errors import DagtuiError
from dagtui.plan.validate import DISCONNECTED_NODE, find_faults
from dagtui.ui.review import edits
from tests.support import scripted
from tests.support.graphs import random_plan
from tests.support.scripted import ScriptedModels, plan, prompt_of
from tests.support.user import User
from tests.ui.graph.stage import DIAMOND, Stage, step


@pytest.fixture
def stage(tmp_path):
    return Stage(tmp_path)


async def started(stage):
    await stage.press("s")
    assert isinstance(stage.asked[-1], StartPlan)
    return {step.id: step for step in stage.asked[-1].steps}


async def test_a_step_is_added_with_a_model_and_an_agent(stage):
    async with stage.draft(DIAMOND, held=True).showing():
        await stage.press("end", "a", *"Send a summary", "tab", *"Tell", "tab", "tab", "up", "tab", *"writer")
        await stage.press("enter")
        assert "◌ Tell" in stage.screen
        new = step("s5", "end", title="Tell", task="Send a summary", model_hint="fast", assignee="writer")
        assert list((await started(stage)).values()) == [*DIAMOND, new]


async def test_a_plan_of_commands_gets_a_command_and_a_step_can_change_its_kind(stage):
    async with stage.draft([step("build", task="", run="make")], held=True).showing():
        await stage.press("a", *"make test")
        assert re.search("Command +make test", stage.screen)
        await stage.press("enter", "a", *"Explain", "ctrl+t", "tab", "tab", "tab", "up")
        assert re.search("Task +Explain", stage.screen)
        await stage.press("enter")
        kinds = [(s.task, s.run, s.model_hint) for s in (await started(stage)).values()]
        assert kinds == [("", "make", None), ("", "make test", None), ("Explain", None, "fast")]
        await stage.press("e", "ctrl+t", "enter")
        last = (await started(stage))["s3"]
        assert (last.task, last.run, last.model_hint) == ("", "Explain", None)


async def test_the_form_says_what_is_wrong_while_it_is_typed_and_does_not_save_it(stage):
    async with stage.draft(DIAMOND, held=True).showing():
        await stage.press("e", "tab", "tab", *"ed")
        assert 'No step has the id "ed". Did you mean "end"?' in stage.screen
        await stage.press("backspace", *"nd", "enter")
        assert '"top" would wait for itself, through "end".' in stage.screen
        await stage.press(*["backspace"] * 3, "tab", *"quick", "enter")
        assert "There is no role quick. There are: smart, fast." in stage.screen
        await stage.press("escape")
        assert tuple((await started(stage)).values()) == DIAMOND


async def test_deleting_keeps_the_order_of_the_rest_and_can_be_undone(stage):
    async with stage.draft(DIAMOND, held=True).showing():
        await stage.press("down", "d")
        assert "◌ left" not in stage.screen
        assert (await started(stage))["end"].dependencies == ("top", "right")
        await stage.press("u", "u")
        assert tuple((await started(stage)).values()) == DIAMOND


async def test_edges_are_added_and_removed_in_the_graph_and_a_cycle_is_refused(stage):
    async with stage.draft(DIAMOND, held=True).showing():
        await stage.press("end", "c", "home", "enter")
        assert '"top" would wait for itself, through "end".' in stage.screen
        await stage.press("s", "d", "escape")
        assert stage.asked == []
        await stage.press("down", "c", "right")
        assert '"right" will wait for "left".' in stage.screen
        await stage.press("enter", "c", "home", "c")
        assert (await started(stage))["right"].dependencies == ("left",)


async def test_a_step_left_with_no_edge_is_warned_of_and_a_fan_out_keeps_its_source(stage):
    steps = (step("list"), step("each", "list", for_each="list"), step("sum", "each"))
    async with stage.draft(steps, held=True).showing():
        await stage.press("d")
        assert '"each" fans out over this step.' in stage.screen
        await stage.press("down", "c", "down", "enter")
        assert 'Step "sum" has no edge to any other step.' in stage.screen


async def test_a_kept_step_shows_as_kept_until_its_task_changes(stage):
    stage.plan([step("done")]).do("done")
    async with stage.draft([step("done"), step("next", "done")], kept=["done"], held=True).showing():
        await stage.press("e", "!", "enter")
        assert "✓ done" in stage.screen
        await stage.press("up", "e", "!", "enter")
        assert "◌ done" in stage.screen


def test_no_series_of_edits_makes_a_plan_that_cannot_start():
    refused = 0
    for seed in range(100):
        rng, steps = random.Random(seed), edits.plain(random_plan(seed, size=8))
        for _ in range(20):
            one, other = rng.choices(steps, k=2)
            try:
                steps = (
                    edits.delete(steps, one) if rng.random() < 0.2 else edits.connect(steps, one, other)[0]
                )
            except DagtuiError:
                refused += 1
            assert {fault.code for fault in find_faults(steps)} <= {DISCONNECTED_NODE}, seed
    assert 100 < refused < 1000


async def test_in_the_app_edits_reach_the_planner_and_then_the_run(tmp_path):
    (workspace := tmp_path / "shop").mkdir()
    models = ScriptedModels(
        {"plan": plan(scripted.step("a"), scripted.step("b", "a"), scripted.step("c", "b"))}
    )
    user = User.of(workspace, tmp_path / "home", models, settings={"run.review_plan": True})
    async with user.at_screen():
        await user.send("Goal")
        await user.see("Nothing runs until you press s.")
        await user.press("e", *" by hand", "enter", "c", "escape", "shift+tab")
        await user.send("Make it shorter")
        await user.until(lambda: len(models.calls("plan")) == 2 and user.main.plan.reviewing)
        assert "Do a by hand" in prompt_of(models.calls("plan")[1])

        await user.press("down", "d", "e", *" with care", "enter", "s")
        await user.until(lambda: not user.session.running)
        assert "Do a with care" in prompt_of(models.calls("step:a")[0])
        assert {s.id: s.spec.dependencies for s in user.run.last_round.steps.values()} == {
            "a": (),
            "c": ("a",),
        }


async def test_a_step_can_be_let_out_of_the_sandbox_and_says_so(stage):
    async with stage.draft([step("install", task="", run="npm ci")], held=True).showing():
        await stage.press("e", "ctrl+o")
        assert "outside the sandbox" in stage.screen
        await stage.press("enter")
        assert "unconfined" in stage.screen
        assert (await started(stage))["install"].unconfined
