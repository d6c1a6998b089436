import random
import re
import subprocess
import sys
import unicodedata
from collections import Counter

import pytest

from benchmarks.rules import labelled, misses
from dagtui.errors import UsageError
from dagtui.plan.rules import plan_by_rules
from dagtui.plan.rules.vocabulary import data, listed
from dagtui.plan.validate import find_faults

LABELLED = labelled("requests.txt")


def tasks(request):
    return [step.task for step in plan_by_rules(request).steps]


def test_the_requests_that_the_rules_were_tuned_on():
    assert misses(LABELLED) == []


def test_nine_in_ten_of_the_requests_set_aside():
    set_aside = labelled("set_aside.txt")
    assert {request for _, request in set_aside}.isdisjoint(request for _, request in LABELLED)
    assert len(misses(set_aside)) <= len(set_aside) / 10


@pytest.mark.parametrize(
    ("request_", "expected"),
    [
        ("Fix the Bug after checking the failing test.", ["checking the failing test", "Fix the Bug"]),
        ("Read a.b.md, then bump v1.2.3. Why?", ["Read a.b.md", "bump v1.2.3", "Why?"]),
        ('Find "stop. Then run" and fix it', ['Find "stop. Then run"', "fix it"]),
        ("Fix these:\n- header\n- footer\nDon't deploy.", ["Fix these:\nheader\nfooter\nDon't deploy"]),
        ("배포하기 전에 테스트를 돌려줘", ["테스트를 돌려줘", "배포하기"]),
        ("버그를 찾고, 그리고 고친 뒤 커밋해줘", ["버그를 찾고", "고친 뒤", "커밋해줘"]),
        ("CI is red. Fix it, then push.", ["CI is red\nFix it", "push"]),
        ("빌드가 깨졌어요. 고치고 푸시해줘", ["빌드가 깨졌어요\n고치고", "푸시해줘"]),
        ("???", ["???"]),
        ("Thanks!", ["Thanks!"]),
    ],
)
def test_steps_keep_the_users_words(request_, expected):
    assert tasks(request_) == expected


def test_a_request_reads_the_same_however_it_was_saved():
    request = "1. 버그를 찾고 고쳐줘\n2. Run the tests"
    saved = "\ufeff" + unicodedata.normalize("NFD", request).replace("\n", "\r\n")
    assert plan_by_rules(saved).steps == plan_by_rules(request).steps


def content_words(text):
    joining = {
        word
        for language in ("english", "korean")
        for name in ("and", "then", "then_before_verb", "beside", "earlier", "before", "after", "while")
        for phrase in listed(data(language).get(name, "when"))
        for word in phrase.split()
    }
    words = re.findall(r"[^\W\d_]+", text.lower())
    return Counter(word for word in words if word not in joining)


@pytest.mark.parametrize("seed", range(10))
def test_no_clause_is_ever_lost(seed):
    chance = random.Random(seed)
    glue = [
        ". ",
        "\n",
        ", and ",
        " then ",
        " after ",
        " before ",
        ", ",
        " ",
        ":\n- ",
        " 그리고 ",
        " 전에 ",
        ' "',
    ]
    for _ in range(60):
        pieces = [request.split(" ") for _, request in chance.sample(LABELLED, chance.randint(1, 4))]
        cut = [words[chance.randrange(len(words)) :] if chance.random() < 0.3 else words for words in pieces]
        request = "".join(" ".join(words) + chance.choice(glue) for words in cut)
        plan = plan_by_rules(request)
        assert content_words(" ".join(step.task for step in plan.steps)) == content_words(request), request
        assert [step.id for step in plan.steps] == [f"t{n + 1}" for n in range(len(plan.steps))]
        assert {fault.code for fault in find_faults(plan.steps)} <= {"DISCONNECTED_NODE"}


def test_too_many_clauses_are_refused():
    with pytest.raises(UsageError, match="5,000"):
        plan_by_rules("Go. " * 5001)


def test_planning_loads_nothing_heavy():
    script = (
        "import sys; from dagtui.plan import files, graph, merge, reply_parser, rules;"
        "graph.placed(rules.plan_by_rules('Find it and fix it').steps); print('networkx' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
