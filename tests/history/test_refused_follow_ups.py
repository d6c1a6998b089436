"""A follow-up that a run refused is no part of its conversation, and a search does not find it."""

import pytest

from dagtui import events as ev
from tests.support.stored import finished, record, sql, started, store


def refusal(text):
    return ev.FollowUpRefused(text, "A follow-up needs a model to re-plan.")


def found(history, query):
    runs = [summary.run for summary in history.search(query)]
    assert [conversation.id for conversation in history.conversations(query)] == [f"of-{run}" for run in runs]
    return runs


@pytest.mark.parametrize("ending", [[finished()], []], ids=["ended", "live"])
def test_only_the_follow_ups_that_were_refused_are_left_out(history, ending):
    sent = [ev.FollowUp("Deploy the cart"), ev.FollowUp("배포해 줘 quickly")]
    first = record(history, "a", started("a", "Check the cart"), ev.FollowUp("Work quickly"), *sent)
    history.flush()
    refusals = [refusal(each.text) for each in reversed(sent)]
    record(history, "a", *refusals, ev.FollowUp("Add tests"), *ending, first=len(first) + 1)
    store(history, "b", "Ship", ev.FollowUp('Deploy it, and quote "type":"follow_up_refused"'), time=2000.0)

    assert history.turns("of-a")[0].follow_ups == ("Work quickly", "Add tests")
    assert len(history.turns("of-b")[0].follow_ups) == 1
    assert (found(history, "deploy"), found(history, "배포"), found(history, "check deploy")) == (
        ["b"],
        [],
        [],
    )
    assert found(history, "cart") == found(history, "quickly") == found(history, "tests") == ["a"]


def test_a_follow_up_that_is_sent_again_and_accepted_counts(history):
    store(history, "a", "Check", ev.FollowUp("Deploy"), refusal("Deploy"), ev.FollowUp("Deploy"))
    assert (history.turns("of-a")[0].follow_ups, found(history, "deploy")) == (("Deploy",), ["a"])


def test_a_run_whose_events_are_damaged_is_still_found(history, folders):
    store(history, "a", "Check", ev.FollowUp("Deploy"))
    history.flush()
    sql(folders.history_file, "UPDATE events SET lines = x'00'")
    assert (history.turns("of-a")[0].follow_ups, found(history, "deploy")) == (("Deploy",), ["a"])
