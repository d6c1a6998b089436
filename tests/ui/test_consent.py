import re

from dagtui.settings.folders import Folders
from dagtui.settings.load import load_settings
from tests.support.sandbox import need_sandbox
from tests.support.scripted import Gate, plan, prompt_of, step, tool

ONE = plan(step("a", title="Build"))


def running(*commands):
    return [*(tool("run_command", command=command) for command in commands), "Done."]


async def test_a_question_never_takes_a_key_from_someone_typing(app, workspace):
    asks, rings = Gate(tool("run_command", command="touch made")), []
    async with app({"plan": ONE, "step:a": [asks, "Done."]}) as user:
        user.app.bell = lambda: rings.append(user.app.window_title)
        await user.send("Go")
        await user.press(*"an")
        asks.open()
        await user.see("Build wants to run: touch made")
        await user.press(*"y ray")
        assert (user.typed, rings) == ("any ray", ["Approval needed - dagtui"])
        assert not (workspace / "made").exists()
        await user.press("ctrl+y")
        await user.press("escape")
        assert user.run.questions
        await user.press("ctrl+y", "y")
        await user.see("Achieved")
        assert (workspace / "made").exists()
        assert user.typed == "any ray"


async def test_a_question_whose_step_is_stopped_is_not_shown_as_refused(app):
    async with app({"plan": ONE, "step:a": running("touch made")}) as user:
        await user.send("Go")
        await user.see("Build wants to run")
        await user.press("ctrl+c")
        await user.see("Cancelled")
        assert "Refused" not in user.chat
        assert "wants to run" not in user.screen


async def test_one_queue_and_an_answer_for_the_run_settles_what_it_covers(app, home):
    steps = plan(step("a"), step("b"), step("c"))
    script = {"step:a": running("make -v"), "step:b": running("make -v"), "step:c": running("date")}
    async with app(script | {"plan": steps}) as user:
        await user.send("Go")
        await user.see("+2 more")
        await user.press("ctrl+y")
        while user.run.questions:
            waiting, lasting = (
                len(user.run.questions),
                "make" in user.main.controller.inbox.asked.target,
            )
            await user.press("r" if lasting else "a")
            await user.until(lambda left=waiting - 1 - lasting: len(user.run.questions) == left)
        await user.see("Achieved")
    saved = (home / "saved.toml").read_text()
    assert "run_command:date" in saved
    assert "make" not in saved


async def test_choosing_the_sandbox_confines_every_waiting_command_and_is_remembered(app, workspace, home):
    need_sandbox()
    script = {f"step:{name}": running(f"touch {name} ../{name}") for name in "ab"}
    async with app(script | {"plan": plan(step("a"), step("b"))}) as user:
        await user.send("Go")
        await user.see("+1 more")
        await user.press("ctrl+y", "s")
        await user.see("Achieved")
        assert "sandbox" in user.screen.splitlines()[0]
        assert all((workspace / name).exists() and not (workspace.parent / name).exists() for name in "ab")
        assert all(use.confined for step in user.run.last_round.all_steps() for use in step.tool_uses)
        await user.see("takes this back")
        assert load_settings(workspace, Folders.at(home)).tools.permissions == "sandbox"
        await user.send("/permissions ask")
        await user.see("no longer starts")
        assert load_settings(workspace, Folders.at(home)).tools.permissions == "ask"


async def test_every_rule_that_a_lasting_answer_adds_is_shown_whole(app):
    command = "make all && date && uname -a | sort | head -5 && rm -r build"
    async with app({"plan": ONE, "step:a": running(command)}, size=(80, 24)) as user:
        await user.send("Go")
        await user.see("wants to run")
        await user.press("ctrl+y")
        allowed = (
            "r, c and a allow exactly `make all`, and exactly `date`, and exactly `uname -a`, "
            "and exactly `sort`, and `head` with any arguments, and exactly `rm -r build`."
        )
        assert allowed in " ".join(user.screen.replace("│", "").split())


async def test_the_chat_tells_steps_that_work_from_those_that_wait(app):
    slow = Gate()
    async with app({"plan": plan(step("a"), step("b")), "step:a": running("date"), "step:b": slow}) as user:
        await user.send("Go")
        await user.see("Running 1 step, 1 waiting for you")
        slow.open()
        await user.see("? Waiting for your approval")


async def test_undo_reaches_past_a_run_that_changed_nothing(app, workspace):
    script = {
        "plan": [ONE, plan(answer="Welcome.")],
        "step:a": [tool("write_file", path="a", content=""), "."],
    }
    async with app(script, settings={"tools.permissions": "edit"}) as user:
        await user.ask("Make a file")
        await user.ask("Thanks")
        await user.send("/undo")
        assert "The earlier run “Make a file” changed 1 file" in user.screen
        assert (workspace / "a").exists()
        await user.press("enter")
        assert not (workspace / "a").exists()


async def test_a_refusal_carries_its_reason_to_the_step(app, workspace):
    async with app({"plan": ONE, "step:a": running("touch made")}) as user:
        await user.send("Go")
        await user.see("wants to run")
        await user.press("ctrl+y", "n", *"try any other way", "enter")
        await user.see("Achieved")
        assert "try any other way" in prompt_of(user.models.calls("step:a")[-1])
        assert not (workspace / "made").exists()


async def test_a_question_shows_hidden_characters_and_closes_when_its_step_ends(app):
    async with app({"plan": ONE, "step:a": running("echo a\r\x1b[2Kecho b\u202e")}, size=(80, 24)) as user:
        await user.send("Go")
        await user.see("wants to run")
        await user.press("ctrl+y")
        assert r"echo a\r\x1b[2Kecho b\u202e" in user.screen
        user.main.action_cancel()
        await user.until(lambda: user.app.screen is user.main)


async def test_a_diff_to_approve_and_a_result_hide_nothing(app):
    write = tool("write_file", path="a.sh", content="second \x1b]2;third\x07\r\nend\r\n")
    async with app({"plan": ONE, "step:a": [write, "Wrote it, \rand more."]}) as user:
        await user.send("Go")
        await user.see("wants to write")
        await user.press("ctrl+y")
        assert r"1 + second \x1b]2;third\x07 " in user.screen
        await user.press("y")
        await user.see("Achieved")
        await user.press("tab", "enter")
        assert "Wrote it, and more." in user.screen


async def test_a_long_diff_scrolls_at_80x24_and_the_change_is_listed_and_undone(app, workspace):
    content = "".join(f"line {number}\n" for number in range(60))
    script = {"plan": ONE, "step:a": [tool("write_file", path="new.txt", content=content), "Done."]}
    async with app(script, size=(80, 24)) as user:
        await user.send("Go")
        await user.see("wants to")
        await user.press("ctrl+y")
        assert all(text in user.screen for text in ("line 0", "Allow once", "Refuse", "esc later"))
        for _ in range(12):
            await user.press("pagedown")
        assert "line 59" in user.screen
        await user.press("enter")
        await user.see("Changed 1 file /diff /undo • new.txt +60 −0")
        assert (workspace / "new.txt").read_text() == content
        await user.send("/undo")
        await user.press("enter")
        await user.until(lambda: not (workspace / "new.txt").exists())


async def test_capital_l_lands_what_a_failed_step_holds(app, workspace):
    turns = [tool("write_file", path="half.txt", content="half"), tool("fail_step", reason="No.")]
    settings = {"tools.permissions": "edit", "run.isolation": "copies", "run.max_rounds": 1}
    async with app({"plan": ONE, "step:a": turns}, settings=settings) as user:
        await user.ask("Go")
        await user.press("tab")
        await user.press("L")
        assert "half.txt" in user.screen and not (workspace / "half.txt").exists()
        await user.press("enter")
        await user.see("Build: landed 1 file")
        assert (workspace / "half.txt").read_text() == "half"
        await user.press("L")
        await user.see("This step's changes have landed.")


async def test_u_on_a_step_undoes_that_step_alone(app, workspace):
    writes = {f"step:{name}": [tool("write_file", path=name, content=name), "Done."] for name in "ab"}
    script = writes | {"plan": plan(step("a"), step("b", "a"))}
    async with app(script, settings={"tools.permissions": "edit"}) as user:
        await user.ask("Go")
        await user.press("tab")
        await user.press("down")
        await user.press("u")
        await user.press("enter")
        assert [path.name for path in workspace.iterdir()] == ["a"]


async def test_a_workspace_s_settings_wait_for_trust_and_so_does_the_goal(app, workspace):
    (workspace / ".dagtui.toml").write_text("[run]\nmax_steps = 2\n")
    (workspace / ".mcp.json").write_text('{"mcpServers": {"notes": {"command": "./no-such-server"}}}')
    async with app({"plan": ONE}, goal="Go") as user:
        assert "will not be used until trusted" in user.screen
        assert (user.run, user.typed, user.session.settings.run.max_steps) == (None, "Go", 6)
        await user.press("ctrl+y")
        assert "no-such-server" in user.screen
        await user.press("enter")
        assert user.session.settings.run.max_steps == 6
        await user.press("ctrl+y")
        await user.press("up", "enter")
        await user.see("Achieved")
        assert user.session.settings.run.max_steps == 2
        assert re.search("! .*MCP server.*notes", user.chat)
    async with app() as user:
        assert "trusted" not in user.screen


async def test_an_undo_is_told_once_is_kept_and_is_not_counted_after_a_retry(app):
    write = [tool("write_file", path="a", content="one\n"), "Done."]
    async with app({"plan": ONE, "step:a": write * 2}, settings={"tools.permissions": "edit"}) as user:
        await user.ask("Go")
        await user.send("/undo")
        await user.press("enter")
        await user.send("/undo")
        assert user.chat.count("Took back") == 1 and "already been undone" in user.chat
        await user.press("tab", "r", "enter")
        await user.until(lambda: user.run.resumed and not user.session.running)
        assert "Changed 1 file /diff /undo • a +1 −0" in user.chat.partition("Resumed")[2]
    async with app(conversation=user.session.conversation) as user:
        assert user.chat.count("Took back") == 1
