import random

import networkx
import pytest

from dagtui.plan.fanout import items_of
from dagtui.plan.graph import (
    chain_lengths,
    descendant_counts,
    digraph,
    downstream,
    natural_key,
    placed,
    stages,
)
from dagtui.plan.model import Step
from dagtui.plan.validate import FATAL, drawable, find_faults, mend


def graph(**dependencies):
    return [Step(id=id, task=id, dependencies=tuple(names.split())) for id, names in dependencies.items()]


def codes(faults):
    return [fault.code for fault in faults]


DIAMOND = graph(d="b c a", a="", b="a", c="a", e="c")


def test_natural_order():
    ids = ["1", "2", "10", "9" * 5000, "a", "t2", "t2[9]", "t2[10]", "t10"]
    assert sorted(set(ids), key=natural_key) == ids


def test_measures_of_a_diamond():
    assert stages(DIAMOND) == {"a": 0, "b": 1, "c": 1, "d": 2, "e": 2}
    assert chain_lengths(DIAMOND) == {"a": 2, "b": 1, "c": 1, "d": 0, "e": 0}
    assert descendant_counts(DIAMOND) == {"a": 4, "b": 1, "c": 2, "d": 0, "e": 0}
    assert downstream(DIAMOND, "c") == {"d", "e"}


def test_placing_again_replaces_the_old_place():
    again = placed(placed(DIAMOND, {"b": "b"})[1:], {"a": "old"})
    assert [(s.id, s.stage, s.kept, s.kept_from) for s in again[:2]] == [
        ("a", 0, True, "old"),
        ("b", 1, False, None),
    ]


def test_a_chain_of_5000_listed_backwards():
    chain = [Step(id=str(n), dependencies=(str(n - 1),) if n else ()) for n in reversed(range(5000))]
    assert stages(chain)["4999"] == chain_lengths(chain)["0"] == descendant_counts(chain)["0"] == 4999
    assert len(downstream(chain, "0")) == 4999
    assert find_faults(chain) == []
    (cycle,) = find_faults([*chain[:-1], Step(id="0", dependencies=("4999",))])
    assert "(4,986 more)" in cycle.message


def test_each_fault_names_its_step_and_cure():
    steps = graph(tests="", report="tsets", a="b", b="a", me="me", alone="") + graph(a="")
    duplicate, unknown, cycle, loop, *disconnected = [fault.message for fault in find_faults(steps)]
    assert duplicate == '2 steps have the id "a". Give each its own id.'
    assert unknown == 'Step "report" depends on "tsets", which is not a step. Did you mean "tests"?'
    assert "b -> a -> b" in cycle
    assert "me -> me" in loop
    assert ['"tests"' in disconnected[0], '"alone"' in disconnected[1]] == [True, True]


def test_steps_with_no_edges_at_all_are_fine():
    assert find_faults(graph(a="", b="")) == []


def test_an_id_may_not_be_that_of_a_child():
    steps = [
        Step(id="a"),
        Step(id="b", for_each="a", dependencies=("a",)),
        Step(id="b[1]", dependencies=("a",)),
    ]
    assert codes(find_faults(steps)) == ["DUPLICATE_ID"]


def test_mending_drops_unknown_edges_and_leaves_cycles():
    steps, faults = mend([*graph(a="", b="a x"), Step(id="c", for_each="y", dependencies=("y",))])
    assert steps == (*graph(a="", b="a"), Step(id="c"))
    assert codes(faults) == ["UNKNOWN_DEPENDENCY", "UNKNOWN_DEPENDENCY", "DISCONNECTED_NODE"]
    assert FATAL.isdisjoint(codes(faults))
    assert mend(steps, kept={"c"})[1] == []
    assert set(codes(mend(graph(a="b", b="a") + graph(b=""))[1])) == FATAL


@pytest.mark.parametrize("seed", range(40))
def test_any_graph_is_judged_rightly_and_made_drawable(seed):
    chance = random.Random(seed)
    steps = [
        Step(
            id=chance.choice("abcdefgh"), dependencies=tuple(chance.sample("abcdefghx", chance.randint(0, 2)))
        )
        for _ in range(5)
    ]
    acyclic = networkx.is_directed_acyclic_graph(digraph(steps))
    assert ("CYCLE_DETECTED" not in codes(find_faults(steps))) == acyclic
    assert len(placed(steps)) == len(steps)
    drawn = drawable(steps)
    assert {step.id for step in drawn} == {step.id for step in steps}
    assert set(codes(find_faults(drawn))) <= {"DISCONNECTED_NODE"}


def test_drawing_keeps_an_edge_to_a_later_step():
    assert drawable(DIAMOND) == tuple(DIAMOND)


@pytest.mark.parametrize(
    ("result", "items"),
    [
        ('["a b", "한글"]', ["a b", "한글"]),
        ('\ufeff[1, {"도시": "서울"}]', ["1", '{"도시": "서울"}']),
        ('Here they are:\r\n```json\r\n["a", "b"]\r\n```\r\nDone.', ["a", "b"]),
        ("```\na.py\nb.py\n```", ["a.py", "b.py"]),
        ("a.py\r\n\r\n  b.py  \n", ["a.py", "b.py"]),
        ("[draft] a\n[1]", ["[draft] a", "[1]"]),
        ("[]", []),
        (" \n", []),
    ],
)
def test_items_of_a_result(result, items):
    assert items_of(result) == items


def test_edges_among_kept_steps_do_not_make_a_new_step_disconnected():
    steps = graph(a="", b="a", extra="")
    assert codes(mend(steps)[1]) == ["DISCONNECTED_NODE"]
    assert mend(steps, kept={"a", "b"})[1] == []
