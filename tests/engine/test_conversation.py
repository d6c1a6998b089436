from dagtui.commands import Steer
from dagtui.models.protocol import ModelError
from dagtui.models.tokens import estimate
from tests.support.scripted import Gate, plan


def sized(sentence, tokens):
    return " ".join([sentence] * (100 * tokens // estimate(f"{sentence} " * 100)))


LONG = sized("A long answer.", 7000)


def replies(*answers):
    return [plan(answer=answer) for answer in answers]


async def talk(t, turns):
    for number in range(turns):
        await t.run(f"Question {number}?")


async def test_earlier_turns_come_first_with_their_follow_ups(trial):
    gate = Gate()
    t = trial({"plan": [gate, *replies("Paris.", "Two million.")]})
    t.start("The capital of Spain?")
    await t.reach(gate)
    t.send(Steer("I mean France."))
    await t.end()
    assert "Previous conversation" not in t.prompt("plan")
    await t.run("How many live there?")
    asked = t.models.calls("plan")[-1].messages[-1].text
    assert asked.startswith("Previous conversation: ")
    places = [asked.index(each) for each in ("of Spain?", "I mean France.", "Paris.", "How many live there?")]
    assert places == sorted(places)


async def test_a_new_process_continues_a_stored_conversation_and_a_new_one_starts_clean(trial):
    first = trial({"plan": plan(answer="Paris.")}, stored=True)
    await first.run("The capital of France?")
    await first.session.aclose()
    t = trial({"plan": plan(answer="Yes.")}, stored=True)
    await t.session.open(first.session.conversation)
    await talk(t, 2)
    assert [t.prompt("plan").count(each) for each in ("Paris.", "Question 0?", "Question 1?")] == [1, 1, 1]
    await t.session.open(None)
    await t.run()
    assert "Previous conversation" not in t.prompt("plan")


async def test_past_16000_tokens_fast_summarises_and_later_runs_reuse_the_summary(trial):
    t = trial({"plan": replies(f"First. {LONG}", LONG, LONG, "Short.")})
    await talk(t, 3)
    assert "compact" not in t.calls
    await talk(t, 3)
    (compact,) = t.models.calls("compact")
    assert compact.role == "fast" and "First." in t.prompt("compact")
    assert "A summary." in t.prompt("plan") and "First." not in t.prompt("plan")
    assert t.prompt("plan").count("Short.") == 2


async def test_a_short_last_turn_is_kept_word_for_word_beside_the_summary(trial):
    last = sized("Just so.", 4500)
    t = trial({"plan": replies(LONG, LONG, last, "Fine.")})
    await talk(t, 4)
    assert "A summary." in t.prompt("plan") and last in t.prompt("plan")
    assert "Just so." not in t.prompt("compact")


async def test_if_the_summary_fails_the_last_20000_characters_are_kept(trial):
    t = trial({"plan": replies(f"First. {LONG * 3} Last.", "Fine."), "compact": ModelError("Down.")})
    await talk(t, 2)
    kept = (
        t.prompt("plan").partition("Previous conversation: [Truncated] ")[2].partition("Last.")[0] + "Last."
    )
    assert len(kept) == 20_000 and "First." not in kept


async def test_a_small_window_summarises_sooner_and_never_shortens_the_request(trial):
    goal = " ".join(f"word{number}" for number in range(250))
    t = trial({"plan": replies(LONG, "Fine.")}, window=4096)
    await t.run()
    await t.run(goal)
    assert "compact" in t.calls and goal in t.prompt("plan")
    assert estimate(t.prompt("compact")) < 4096


async def test_a_step_that_gets_the_whole_goal_is_told_of_the_conversation_once(trial):
    t = trial({"plan": [plan(answer="Paris."), "No plan."]})
    await talk(t, 2)
    assert t.prompt("step:1").count("Paris.") == 1
