from tests.support.scripted import Gate, plan, step, tool


async def test_a_check_can_be_given_before_a_run_and_during_it(app):
    gate = Gate()
    async with app({"plan": plan(step("a")), "step:a": gate}) as user:
        await user.send("/check echo first")
        await user.send("Go")
        await gate.reached.wait()
        await user.send("/check echo second")
        await user.press("tab", "z")
        assert "Running 1 step" in user.screen
        gate.open()
        await user.press("escape")
        await user.see("checked: echo first and 1 more")
        assert "Analysis · checked" in user.screen
        await user.press("escape")
        await user.send("/check")
        await user.press("enter", "ctrl+u", "enter")
        await user.until(lambda: user.session.settings.run.check == ())


async def test_checks_are_edited_in_review_and_then_run_unasked(app):
    script = {"plan": plan(step("a", check="false"), check=["false"])}
    async with app(script, settings={"run.review_plan": True}) as user:
        await user.send("Go")
        await user.see("Checked at the end with: false")
        await user.press("C", "enter", "ctrl+u", *"pwd", "enter")
        await user.see("Checked at the end with: pwd")
        await user.press("e", "shift+tab", "ctrl+u", *"true", "enter", "s")
        await user.see("Achieved · checked: pwd")
        assert user.run.step(1, "a").checked


async def test_an_earlier_run_opens_with_its_graph_and_its_diff(app):
    script = {
        "plan": [plan(step("a", title="Write notes")), plan(answer="Welcome.")],
        "step:a": [tool("write_file", path="notes.md", content="first\n"), "Written."],
    }
    async with app(script, settings={"tools.permissions": "edit"}) as user:
        await user.ask("Take notes")
        await user.ask("Thanks")
        await user.send("/runs")
        await user.press("enter")
        await user.see("Earlier run · Take notes")
        await user.press("r")
        await user.see("Nothing can be changed")
        await user.press("escape")
        assert "Earlier run" not in user.screen
        assert not user.main.plan.read_only
        await user.click("✓ Write notes")
        await user.see("+first")
        await user.press("escape", "escape", "escape")
        await user.click("Changed 1 file")
        await user.see("Earlier run  Take notes")
        await user.press("u", "enter")
        await user.see("This change has been undone.")
