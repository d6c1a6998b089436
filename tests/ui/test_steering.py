import pytest

from dagtui.events import Spent, Usage
from dagtui.models.protocol import AccountError
from tests.support.scripted import Gate, plan, prompt_of, step, verdict
from tests.support.user import SMALL

TWO = plan(step("a"), step("b", "a"))


@pytest.mark.parametrize("phase", ["plan", "step:a", "analysis", "answer"])
async def test_a_follow_up_is_acknowledged_and_heard_in_every_phase(app, phase):
    script = {"plan": TWO, "step:a": "A.", "analysis": verdict(), "answer": "The final answer."}
    gate = Gate(script[phase], first="A first draft" if phase == "answer" else "")
    async with app(script | {phase: [gate, script[phase]]}) as user:
        await user.send("Go")
        await user.until(gate.reached.is_set)
        await user.send("In Korean")
        assert "› In Korean" in user.chat
        gate.open()
        await user.see("Achieved")
        assert "[User follow-up]: In Korean" in prompt_of(user.models.calls("plan")[-1])
        assert "A first draft" not in user.chat
        assert user.chat.count("The final answer.") == 1


async def test_enter_on_an_empty_prompt_replans_now_only_while_a_follow_up_waits(app):
    slow = Gate()
    async with app({"plan": [TWO, plan(answer="Dropped it.")], "step:a": slow}) as user:
        await user.send("Go")
        await user.until(slow.reached.is_set)
        await user.press("enter")
        await user.send("Never mind")
        assert not slow.dropped.is_set()
        assert "re-plan now" in user.screen
        await user.press("enter")
        await user.see("Dropped it.")
        assert slow.dropped.is_set()
        assert "0 steps done, 1 stopped, 1 skipped." in user.chat


async def test_escape_twice_cancels_and_the_run_can_be_resumed(app):
    slow = Gate()
    async with app({"plan": TWO, "step:b": [slow, "B."]}) as user:
        await user.send("Go")
        await user.until(slow.reached.is_set)
        await user.press("f1")
        await user.press("escape")
        await user.press("escape")
        assert user.session.running
        assert "Press esc again to cancel the run." in user.screen
        await user.press("escape")
        await user.see("This run was cancelled")
        await user.press("ctrl+y")
        await user.see("Achieved")
        assert len(user.models.calls("step:a")) == 1
        assert "This run was cancelled" not in user.screen


@pytest.mark.parametrize("key", ["ctrl+c", "ctrl+ㅊ"])
async def test_ctrl_c_copies_then_clears_then_cancels_then_quits(app, key):
    async with app({"plan": Gate()}) as user:
        await user.send("Go")
        await user.press(*"draft", "shift+left", "shift+left", key)
        assert (user.app.clipboard, user.typed) == ("ft", "draft")
        await user.press("end", key)
        assert (user.typed, user.session.running) == ("", True)
        await user.press("up")
        assert user.typed == "draft"
        await user.press(key, key)
        await user.see("Cancelled")
        await user.press(key)
        assert user.app.return_code is None
        await user.press(key)
        assert user.app.return_code == 0


async def test_quitting_cancels_the_run_and_stores_it(app):
    slow = Gate()
    async with app({"plan": TWO, "step:b": slow}) as user:
        await user.send("Go")
        await user.until(slow.reached.is_set)
        await user.press("ctrl+q")
    assert slow.dropped.is_set()
    assert [run.status for run in user.session.history.search()] == ["cancelled"]


async def test_a_wrong_key_names_cause_and_cure_and_gives_the_goal_back(app):
    wrong = AccountError("The provider refused the key.", "Check OPENAI_API_KEY.")
    async with app({"plan": [wrong, plan(answer="Hello.")]}) as user:
        await user.ask("A goal that took long to write")
        assert "The provider refused the key. Check OPENAI_API_KEY." in user.chat
        assert user.typed == "A goal that took long to write"
        await user.press("enter")
        await user.see("Hello.")


async def test_a_budget_warns_and_then_offers_to_be_raised(app):
    async with app({"plan": TWO}, settings={"run.max_tokens": 1100}) as user:
        await user.ask("Go")
        assert "The budget is nearly spent" in user.chat
        assert "raise it and go on" in user.screen
        await user.press("ctrl+y")
        await user.press("enter")
        await user.see("Achieved")
        assert len(user.models.calls("step:b")) == 1


async def test_a_small_screen_shows_the_answer_of_a_reviewed_run(app):
    async with app({"plan": TWO}, size=SMALL, settings={"run.review_plan": True}) as user:
        await user.send("Go")
        await user.until(lambda: user.app.focused is user.main.plan)
        await user.press("s")
        await user.until(lambda: not user.session.running)
        assert "The answer." in user.screen
        assert user.app.focused is user.main.prompt


async def test_review_is_remembered_and_takes_a_change_in_words(app, home):
    async with app({"plan": [TWO, plan(step("only", title="The only step"))]}) as user:
        await user.send("/review")
        await user.send("Go")
        await user.see("waits for your review")
        assert user.app.focused is user.main.plan
        await user.press("shift+tab")
        await user.send("Make it one step")
        await user.see("The only step")
        assert not user.models.calls("step:only")
        await user.press("s")
        await user.see("Achieved")
    assert "review_plan = true" in (home / "saved.toml").read_text()


async def test_the_bell_and_the_title_tell_of_a_long_run_only(app):
    slow, rings = Gate(plan(answer="Late.")), []
    async with app({"plan": [plan(answer="Soon."), slow]}) as user:
        user.app.bell = lambda: rings.append(user.app.window_title)
        await user.ask("Quick")
        await user.send("Slow")
        assert (rings, user.app.window_title) == ([], "Running - dagtui")
        user.session.clock.now += 60
        slow.open()
        await user.see("Late.")
        assert rings == ["Achieved - dagtui"]
        await user.until(lambda: not user.main.ticking)


async def test_the_header_and_the_usage_sheet_count_as_the_run_goes(app, home):
    (home / "config.toml").write_text('[agents.reader]\nprompt = "Read."\n')
    slow = Gate()
    steps = plan(step("a", title="First", model_hint="fast"), step("b", "a"))
    async with app({"plan": steps, "step:b": slow}) as user:
        await user.send("Go")
        await user.until(slow.reached.is_set)
        assert "920 tokens   $0.0040" in user.screen.split("\n")[0]
        await user.send("/usage")
        rows = " ".join(user.screen.split())
        for row in ("This run 800 120", "smart 400 60", "fast 400 60", "reader 400 60", "First 400 60"):
            assert row in rows
        slow.open()
        await user.until(lambda: "This run 2,000 300" in " ".join(user.screen.split()))
        user.run.apply(Spent(1, "compact", None, "fast", "fast-model", Usage(70, 7)))
        await user.until(lambda: "to fit the window 70 7" in " ".join(user.screen.split()))


async def test_the_wait_before_another_try_counts_down(app):
    class Limited(Gate):
        async def passed(self, watcher):
            watcher.retrying("Rate limited (429)", 30)
            return await super().passed(watcher)

    async with app({"plan": Limited()}) as user:
        await user.send("Go")
        await user.see("Trying again in 30 s: Rate limited (429)")
        user.session.clock.now += 12.5
        await user.see("Trying again in 18 s")


async def test_a_small_screen_says_what_the_run_is_doing_while_the_chat_is_hidden(app):
    judging = Gate(verdict())
    async with app({"plan": TWO, "analysis": [judging, verdict()]}, size=SMALL) as user:
        await user.send("Go")
        await user.until(judging.reached.is_set)
        assert "2 of 2 done" in user.screen
        assert "Analysing the results" in user.screen
        judging.open()
        await user.see("Achieved")
        await user.press("tab")
        assert "Analysing" not in user.screen


async def test_a_small_screen_shows_the_graph_of_a_resumed_run(app):
    first, second = Gate(), Gate()
    async with app({"plan": TWO, "step:a": [first, second]}, size=SMALL) as user:
        await user.send("Go")
        await user.until(first.reached.is_set)
        await user.press("ctrl+c")
        await user.see("This run was cancelled")
        await user.press("ctrl+y")
        await user.until(second.reached.is_set)
        assert "0 of 2 done" in user.screen


@pytest.mark.parametrize("opened", [[], ["enter"]], ids=["graph", "detail"])
async def test_a_key_that_does_not_apply_to_a_step_says_why_and_leaves_the_prompt_in_sight(app, opened):
    slow = Gate()
    async with app({"plan": TWO, "step:a": slow}, size=SMALL) as user:
        await user.send("Go")
        await user.until(slow.reached.is_set)
        await user.press("tab", *opened)
        for key, why in (("r", "has not finished"), ("y", "no result to copy"), ("u", "changed no file")):
            await user.press(key)
            assert why in user.screen
            assert "▌" not in "".join(user.screen.split("\n")[-3:])
        await user.press("x")
        await user.until(slow.dropped.is_set)
        assert "is over" not in user.screen


async def test_the_usage_sheet_adds_up_the_conversation(app):
    async with app({"plan": plan(answer="Hello.")}) as user:
        for goal in ("One", "Two"):
            await user.send(goal)
            await user.until(lambda goal=goal: user.run and user.run.goal == goal and not user.run.running)
        await user.send("/cost")
        await user.see("This conversation")
        rows = " ".join(user.screen.split())
        assert "This run 400 60" in rows and "This conversation, 2 runs 800 120" in rows
