import json

import pytest

from dagtui import events as ev
from dagtui.history.store import History
from dagtui.plan.files import load_plan
from dagtui.settings.folders import Folders
from tests.support.scripted import Gate, plan, prompt_of, step, verdict

TWO = plan(step("a", title="First"), step("b", "a", title="Second"))
NEW_MODELS = {"smart": "openai/new", "fast": "openai/small"}


async def test_a_conversation_comes_back_with_its_chat_graph_and_analysis(app):
    script = {"plan": [plan(answer="Hi."), TWO], "analysis": verdict(reasoning="All is well.")}
    async with app(script) as user:
        await user.ask("Hello")
        await user.ask("Go")
        before = user.screen
    async with app({"plan": plan(answer="Again.")}, conversation=user.session.conversation) as user:
        await user.see("Hi.")
        assert user.screen == before
        assert "All is well." in before
        await user.ask("More")
        assert "The answer." in prompt_of(user.models.calls("plan")[0])


async def test_a_reopened_conversation_recalls_its_goal_and_follow_ups(app):
    slow = Gate()
    async with app({"plan": TWO, "step:a": slow}) as user:
        await user.send("Go")
        await user.see("First")
        await user.send("And this")
        await user.see("And this")
    async with app(conversation=user.session.conversation) as user:
        for message in ("And this", "Go"):
            await user.press("up")
            assert user.app.main.prompt.text == message


async def test_history_is_searched_previewed_opened_renamed_and_deleted(app):
    async with app({"plan": [plan(answer="Seoul."), plan(answer="사과입니다.")]}) as user:
        for goal in ("Capital of [Korea?", "좋아하는 과일은?"):
            await user.ask(goal)
            await user.press("ctrl+n")
        assert "What do you want done?" in user.chat
        await user.press("ctrl+ㄱ")
        await user.see("사과입니다.")
        await user.press(*"seoul")
        await user.see("Seoul.")
        assert "과일" not in user.screen
        await user.press("f2")
        await user.press("ctrl+u", *"Geography", "enter")
        await user.see("Geography")
        await user.press("enter")
        await user.see("› Capital of [Korea? Seoul.")
        await user.send("/history geo")
        await user.press("ctrl+d")
        await user.press("enter")
        assert len(user.session.history.conversations()) == 2
        await user.press("ctrl+d")
        await user.press("up", "enter")
        await user.see("No conversation matches.")
        await user.press("escape")
        await user.see("What do you want done?")
        assert [one.title for one in user.session.history.conversations()] == ["좋아하는 과일은?"]


async def test_a_live_run_is_not_left_for_a_new_conversation(app):
    async with app({"plan": Gate()}) as user:
        await user.send("Go")
        await user.press("ctrl+n")
        assert "A run is under way" in user.chat
        assert user.session.running


async def interrupt_a_run(app, home):
    """Leave in the history what a process that was killed in its second step would."""
    slow = Gate()
    async with app({"plan": TWO, "step:b": slow}) as user:
        await user.send("Tidy the shop")
        await user.until(slow.reached.is_set)
        events = list(user.session.events)
    history = History(Folders.at(home))
    history.delete(user.session.conversation)
    for event in events:
        history.record(user.run.id, event)
    history.close()
    return user.session.conversation


async def test_an_interrupted_run_is_offered_on_opening_and_pays_for_nothing_twice(app, home):
    conversation = await interrupt_a_run(app, home)
    async with app(conversation=conversation) as user:
        assert "This run was interrupted" in user.screen
        await user.press("escape")
        assert "This run was interrupted" not in user.screen
    async with app() as user:
        assert "“Tidy the shop” was interrupted" in user.screen
        await user.press("ctrl+y")
        await user.see("Achieved")
        assert [request.call for request in user.models.requests] == ["step:b", "analysis", "answer"]
        assert user.session.conversation == conversation


@pytest.mark.parametrize(("keys", "used"), [([], {"smart": "openai/old"}), (["down"], NEW_MODELS)])
async def test_a_run_goes_to_other_models_than_its_own_only_after_a_question(app, keys, used):
    async with app({"plan": TWO, "step:b": Gate()}, settings={"models.smart": "openai/old"}) as user:
        await user.send("Go")
        await user.see("1 of 2 done")
    present = {f"models.{role}": name for role, name in NEW_MODELS.items()}
    async with app(conversation=user.session.conversation, settings=present) as user:
        await user.press("ctrl+y")
        assert "This run had openai/old." in user.screen
        await user.press("escape")
        assert user.models.requests == []
        await user.press("ctrl+y", *keys, "enter")
        await user.see("Achieved")
        assert {role: one.model for role, (one,) in user.session.settings.models.items()} == used


async def test_a_long_conversation_reads_only_the_runs_that_are_scrolled_to(
    app, home, workspace, monkeypatch
):
    history = History(Folders.at(home))
    for n in range(60):
        history.record(f"r{n}", ev.RunStarted(f"r{n}", "long", f"Goal {n}.", str(workspace), seq=1))
        ended = ev.RunFinished(ev.RunStatus.ACHIEVED, f"Answer {n}.", 0, ev.Usage(), (), seq=2)
        history.record(f"r{n}", ended)
    history.close()
    read, events = set(), History.events
    monkeypatch.setattr(History, "events", lambda self, run, **how: read.add(run) or events(self, run, **how))
    async with app(conversation="long") as user:
        assert "Answer 59." in user.screen
        assert len(read) < 20
        await user.press("shift+tab")
        for _ in range(20):
            await user.press("pageup")
        assert "Goal 0." in user.screen
        assert user.chat.count("Answer 3.") == 1


async def test_a_run_is_exported_and_frozen_and_no_file_is_overwritten(app, workspace):
    (workspace / "mine.json").write_text("mine")
    async with app({"plan": TWO}) as user:
        await user.ask("Go")
        await user.send("/export json")
        await user.press("ctrl+u", *"mine.json", "enter")
        assert "File exists" in user.screen
        await user.press("ctrl+u", *"run.json", "enter")
        await user.choose("freeze")
        await user.press("ctrl+u", *"again.toml", "enter")
        assert "dagtui --plan again.toml" in user.chat
    assert (workspace / "mine.json").read_text() == "mine"
    assert json.loads((workspace / "run.json").read_text())[-1]["type"] == "run_finished"
    frozen = load_plan(workspace / "again.toml")
    async with app(plan=frozen) as user:
        await user.see("Achieved")
        assert [request.call for request in user.models.requests][:2] == ["step:a", "step:b"]


async def test_a_run_goes_on_with_a_warning_when_it_cannot_be_saved(app, home):
    async with app({"plan": TWO}) as user:
        (home / "history.db").write_bytes(b"not a database" * 100)
        await user.ask("Go")
        await user.see("This conversation is not being saved.")
        assert "The answer." in user.chat
    assert (home / "history.db").read_bytes() == b"not a database" * 100
