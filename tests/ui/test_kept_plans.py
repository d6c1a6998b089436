"""Running a kept plan in the app: by its name, with its inputs asked for, a sample, and a yes."""

PLAN = """
inputs.count = { description = "How many items" }

[[steps]]
id = "list"
run = 'seq "$INPUT_COUNT"'

[[steps]]
id = "each"
for_each = "list"
task = "Weigh {item}."

[[steps]]
id = "ship"
dependencies = ["each"]
confirm = "Ship all {count}?"
run = "echo Shipped."
"""


async def test_a_plan_runs_by_its_name_and_asks_for_what_it_needs(app, home):
    (home / "plans").mkdir()
    (home / "plans/weekly.toml").write_text(PLAN)
    async with app() as user:
        await user.paste("/run w")
        await user.see("/run weekly")
        await user.press("enter", "enter")
        await user.see("How many items")
        await user.press("escape")
        await user.until(lambda: user.typed == "Run weekly")
        await user.press("enter")
        await user.see("How many items")
        await user.send("26")
        await user.until(lambda: user.run and user.run.questions)
        await user.press("ctrl+y")
        await user.see("and 18 more")
        await user.press("t")
        await user.see("This run tried a sample")
        assert "Tried 3 of 26 items." in user.chat
        await user.press("ctrl+y")
        await user.until(lambda: user.run.questions)
        await user.press("ctrl+y")
        await user.see("Ship all 26?")
        assert "Leave it to the agent" not in user.screen
        await user.press("y")
        await user.until(lambda: not user.session.running)
        assert (user.run.answer, len(user.models.requests)) == ("Shipped.", 26)
