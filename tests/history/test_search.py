import random
import unicodedata

import pytest

from dagtui import events as ev
from dagtui.errors import UsageError
from tests.support.stored import completed, finished, record, started, store

GOALS = {
    "korean": "데이터베이스를 정리해줘",
    "percent": "Raise coverage to 100% in my_module",
    "quotes": 'Say "it\'s done" (NOT near*) C:\\temp',
    "plain": "Raise 1000 myXmodule STRASSE Café",
}


@pytest.mark.parametrize("ended", [True, False], ids=["indexed", "still running"])
def test_parts_of_words_are_found_and_no_character_is_special(history, ended):
    for run, goal in GOALS.items():
        record(history, run, started(run, goal), *[finished("")] * ended)
    expected = {
        "베이스": {"korean"},
        "정리": {"korean"},
        "줘": {"korean"},
        "정리\u3000이터": {"korean"},
        unicodedata.normalize("NFD", "베이스"): {"korean"},
        "베스": set(),
        "%": {"percent"},
        "100%": {"percent"},
        "my_m": {"percent"},
        '"': {"quotes"},
        "it's": {"quotes"},
        "NOT near*": {"quotes"},
        "(": {"quotes"},
        ":\\t": {"quotes"},
        "aise": {"percent", "plain"},
        "straße CAFÉ": {"plain"},
        "raise 정리": set(),
        "raise OR 정리": set(),
        "'; DROP TABLE runs; --": set(),
        " ": set(GOALS),
    }
    assert {query: {run.run for run in history.search(query)} for query in expected} == expected


def test_goals_follow_ups_results_and_answers_of_every_attempt_are_searched(history):
    store(history, "r", "apple", ev.FollowUp("banana"), completed("cherry"), answer="damson")
    store(history, "other", "apple")
    record(history, "r", ev.RunResumed("r"), completed("elder"), finished("fig"), first=5)
    query = "apple banana cherry damson elder fig"
    assert [run.run for run in history.search(query)] == ["r"]
    assert [conversation.id for conversation in history.conversations(query)] == ["of-r"]


def test_the_index_finds_exactly_what_reading_everything_would(history):
    chance = random.Random(7)

    def word(longest):
        return "".join(chance.choices("ab가각é%😀", k=chance.randint(1, longest)))

    texts = {f"r{number}": " ".join(word(12) for _ in range(4)) for number in range(60)}
    for run, text in texts.items():
        store(history, run, text, answer="", conversation=run)
    for run in list(texts)[-3:]:
        history.delete(run)
        del texts[run]
    store(history, "new", "a", answer="")  # takes the row of a deleted one
    texts["new"] = "a"
    for query in [*(f"{word(3)} {word(2)}" for _ in range(100)), *texts.values()]:
        holding = {run for run, text in texts.items() if all(term in text for term in query.split())}
        assert {run.run for run in history.search(query)} == holding, query


def test_a_search_is_limited_to_200_words(history):
    words = [f"w{number}" for number in range(201)]
    store(history, "r", " ".join(words))
    assert len(history.search(" ".join(words[:200]))) == 1
    with pytest.raises(UsageError, match="limited to 200 words"):
        history.search(" ".join(words))
