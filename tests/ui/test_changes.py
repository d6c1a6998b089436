from dagtui.ui.changes import listing
from tests.support.copies import AUTO, COPIES, sh
from tests.support.scripted import plan, step, tool
from tests.support.user import SMALL


async def test_a_file_and_a_step_are_undone_and_redone_from_the_diff(app, workspace):
    (workspace / "old.py").write_text("x = 1\n")
    script = {
        "plan": plan(step("a", title="Rename"), step("b", "a", title="Write [b]notes")),
        "step:a": [sh("mv old.py new.py"), "Done."],
        "step:b": [tool("write_file", path="notes.md", content="[red]first\x1b[2J\n"), "Done."],
    }

    def files():
        return sorted(path.name for path in workspace.iterdir())

    async with app(script, settings=AUTO) as user:
        await user.ask("Go")
        await user.click("notes.md")
        await user.see("1 + [red]first")
        assert all(words in user.screen for words in ("By Write [b]notes", "D old.py", "A new.py", "3 files"))
        await user.press("r")
        await user.see("This has not been undone.")
        await user.press("down", "u", "enter")
        await user.see("This change has been undone.")
        assert files() == ["new.py", "notes.md", "old.py"] and "partly undone" in user.screen
        await user.press("tab", "end", "u", "enter")
        await user.until(lambda: files() == ["new.py", "old.py"])
        assert "new.py" not in user.screen
        await user.press("home", "r", "enter")
        await user.until(lambda: files() == ["new.py", "notes.md"])
        await user.press("y", "escape")
        assert user.app.screen is user.main and user.app.clipboard.count("diff --git") == 3


async def test_what_a_diff_cannot_show_is_said(app, monkeypatch):
    monkeypatch.setattr(listing, "MOST_LINES", 40)
    made = r"printf '\0\1' > a.bin; touch b.empty; chmod 755 c.sh; seq 100 > d.txt"
    async with app(
        {"plan": plan(step("a")), "step:a": [sh(made), "Done."]}, settings=AUTO, size=SMALL
    ) as user:
        (user.session.workspace / "c.sh").touch(0o644)
        await user.ask("Go")
        await user.click("Changed 4 files")
        for words in ("a binary file", "an empty file", "from 644 to 755", "The last 61 lines"):
            await user.see(words)
            await user.press("down")
        await user.press(*["pagedown"] * 4)
        assert "39 + 39" in user.screen


async def test_held_changes_are_shown_and_landed(app, workspace):
    turns = [tool("write_file", path="half.py", content="half\n"), tool("fail_step", reason="Stuck")]
    script = {"plan": plan(step("a")), "step:a": turns}
    async with app(script, settings=COPIES | {"run.max_rounds": 1}) as user:
        await user.ask("Go")
        user.main.plan.open_step("a", 1)
        await user.see("write_file  half.py  +1 −0")
        assert user.screen.count("+half") == 1
        await user.press("escape")
        assert "see and land them" in user.screen
        await user.click("1 file did not land")
        await user.see("it has not landed")
        assert "1 + half" in user.screen and not (workspace / "half.py").exists()
        await user.press("L", "up", "enter")
        await user.see("undo file")
        assert (workspace / "half.py").read_text() == "half\n"
        assert user.main.controller.offers.current is None


async def test_runs_are_redone_in_the_opposite_order_to_their_undoing(app, workspace):
    def lines():
        return (workspace / "n.txt").read_text().split()

    (workspace / "n.txt").write_text("")
    async with app() as user:
        await user.ask("!echo A >> n.txt")
        await user.ask("!echo B >> n.txt")
        assert "1 of 1 done · not checked" in user.screen
        for command, expected in (("/undo", ["A"]), ("/undo", []), ("/redo", ["A"]), ("/redo", ["A", "B"])):
            await user.send(command)
            await user.see("all, or none")
            await user.press("enter")
            await user.until(lambda expected=expected: lines() == expected)
