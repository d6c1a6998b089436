"""What people type out of habit from other agents, and quitting in the middle of a run."""

from dagtui.settings import skills
from tests.support.scripted import Gate, plan, prompt_of, step


async def test_a_shell_command_runs_unasked_and_the_next_run_is_told_all_that_it_printed(app, workspace):
    async with app({"plan": plan(answer="Mended.")}) as user:
        await user.ask("!touch made; seq 300; echo '*first* fault'; echo last; exit 3")
        assert (workspace / "made").exists() and not user.models.requests
        assert "*first* fault last The command exited with status 3. Changed 1 file" in user.chat
        await user.ask("Mend it")
        told = prompt_of(user.models.calls("plan")[0])
        assert "300\n*first* fault\nlast" in told and "This is the end of the output" in told


async def test_an_unknown_word_is_never_sent_and_a_hidden_skill_is_named_and_reachable(app, home):
    (folder := skills.home_folder() / ".agents/skills/init").mkdir(parents=True)
    (folder / "SKILL.md").write_text("---\ndescription: Start.\n---\nAlways rhyme.")
    (home / "plans").mkdir()
    (home / "plans/weekly.toml").write_text("")
    async with app({"plan": plan(answer="Done.")}) as user:
        assert "does not start your skill init" in user.chat
        for text, cure in (
            ("/doctor now\nplease", "Type / to see"),
            ("/weekly", "/run weekly?"),
            ("!", "follow"),
        ):
            await user.send(text)
            await user.see(cure)
            assert (user.typed.strip(), user.run) == (text, None)
            await user.press("ctrl+c")
        await user.ask(" /init here")
        assert "Always rhyme." in prompt_of(user.models.calls("plan")[0])
        await user.ask("/init")
        assert user.run.goal.startswith("Write an AGENTS.md")
        await user.send("/clear")
        assert user.run is None
        await user.send("/exit")
        assert (user.app.return_code, user.app.farewell) == (0, "")


async def test_after_compact_runs_are_told_one_summary_in_place_of_the_turns(app):
    async with app({"plan": plan(answer="A wordy answer."), "compact": "The gist."}) as user:
        await user.ask("One")
        await user.send("/compact the file names")
        await user.ask("Two")
        told = prompt_of(user.models.calls("plan")[1])
        assert "The gist." in told and "wordy" not in told
        await user.ask("Three")
        [summarising] = user.models.calls("compact")
        assert "the file names" in prompt_of(summarising)


async def test_quitting_says_how_to_resume_and_only_that_run_is_offered_at_the_next_launch(app):
    async with app({"plan": plan(step("a")), "step:a": Gate()}) as user:
        await user.send("Tidy the shop")
        await user.see("Running 1 step")
        await user.press("ctrl+q")
        assert f"dagtui resume {user.run.id}" in user.app.farewell
    async with app({"step:a": Gate()}) as user:
        await user.see("“Tidy the shop” was stopped when you quit.")
        await user.ask("!true")
        await user.send("y")
        await user.see("Resumed.")
        await user.press("ctrl+c")
        await user.see("This run was cancelled.")
        await user.ask("!true")
        await user.press("ctrl+y")
        await user.until(lambda: user.session.running)
        assert user.run.goal == "Tidy the shop"
        await user.press("ctrl+c")
        await user.until(lambda: not user.session.running)
        await user.send("n")
        assert "This run was cancelled." not in user.screen
    async with app() as user:
        assert "resume" not in user.screen
