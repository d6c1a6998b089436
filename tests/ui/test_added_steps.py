"""A graph that grows while the user is looking at it."""

from dagtui.history.export import export
from dagtui.plan.files import load_plan
from tests.support.scripted import Gate, ScriptedModels, plan, step, tool


def growing(scout, *others):
    added = [step(f"part{number}", title=f"Part {number}") for number in range(6)]
    script = {"plan": plan(step("scout"), *others), "step:scout": [tool("add_steps", steps=added), scout]}
    return ScriptedModels(script | {"step:*": Gate()}, profile="full")


def row_of(user, text):
    return next(row for row, line in enumerate(user.screen.split("\n")) if text in line)


async def test_the_selection_its_row_the_zoom_and_an_open_detail_all_stay(app):
    chain = [step(f"s{n}", f"s{n - 1}" if n else "scout", title=f"Link {n}.") for n in range(60)]
    async with app(models=growing(scout := Gate(), *chain)) as user:
        await user.send("Go")
        await user.until(scout.reached.is_set)
        await user.press("tab", "z", *["down"] * 40, *["up"] * 5)
        pane = user.main.plan
        selected, row = pane.selected, row_of(user, pane.selected.spec.title)
        await user.press("enter")
        scout.open()
        await user.until(lambda: "scout.part5" in user.run.last_round.steps)
        assert user.app.screen.step is selected
        await user.press("escape")
        assert len(pane.steps) == 67
        assert (pane.selected, row_of(user, selected.spec.title), user.main.zoomed) == (selected, row, True)


async def test_added_steps_are_in_the_chat_and_in_every_export(app, workspace):
    async with app(models=growing("Six parts.", step("sum", "scout"))) as user:
        await user.send("Go")
        await user.see("added 6 steps Part 0, Part 1")
        events = list(user.session.events)
    assert "added by `scout`" in export(events, "markdown")
    assert all("Part 5" in export(events, format) for format in ("markdown", "json", "mermaid", "svg"))
    (file := workspace / "plan.toml").write_text(export(events, "plan"))
    steps = {each.id: each for each in load_plan(file).steps}
    assert steps["scout.part5"].dependencies == ("scout",) and "scout.part5" in steps["sum"].dependencies
