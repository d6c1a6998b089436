import json

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dagtui.plan.model import Plan, Step
from dagtui.plan.reply_parser import read_plan
from dagtui.plan.validate import mend

A = {"id": "1", "task": "Read a.md"}
B = {"id": "2", "task": "Sum up", "dependencies": ["1"]}
CHAIN = (Step(id="1", task="Read a.md"), Step(id="2", task="Sum up", dependencies=("1",)))
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)


@pytest.mark.parametrize(
    "reply",
    [
        {"steps": [A, B]},
        {"steps": [A, B], "answer": "", "discard": None},
        [A, B],
        [{"steps": [A, B]}],
        {"Steps": [A, B]},
        {"tasks": [A, B]},
        {"plan": [A, B]},
        {"plan": {"steps": [A, B]}, "reasoning": "easy"},
        {"response": {"plan": {"steps": [A, B]}}},
        {"name": "submit_plan", "arguments": json.dumps({"steps": [A, B]})},
        {"steps": json.dumps([A, B])},
        {"steps": [json.dumps(A), json.dumps(B)]},
        json.dumps({"steps": [A, B]}),
        {"steps": {"1": {"task": "Read a.md"}, "2": {"task": "Sum up", "needs": 1}}},
        {"1": {"task": "Read a.md"}, "2": {"task": "Sum up", "needs": 1}},
        [{"id": 1, "description": "Read a.md"}, {"id": 2.0, "Task": "Sum up", "dependsOn": [1.0]}],
        [{"task": "Read a.md"}, {"task": "Sum up", "depends_on": 1}],
        [{"step": 1, "action": "Read a.md"}, {"step": 2, "action": "Sum up", "dependency_ids": [1]}],
        ["Read a.md", B],
        {"steps": [A, {"id": 2, "task": "Sum up"}], "edges": [{"from": 1, "to": 2}]},
        {"steps": [A, {"id": 2, "task": "Sum up"}], "dependencies": {"1": [], "2": ["1"]}},
        [A | {"run": "rm -rf build", "tool_hint": "none", "model_hint": None, "for_each": ""}, B],
    ],
)
def test_every_shape_gives_the_same_plan(reply):
    assert read_plan(reply) == Plan(steps=CHAIN)


@pytest.mark.parametrize("reply", [A, {"steps": A}, {"plan": A}, [A], {"1": {"task": "Read a.md"}}])
def test_a_single_step(reply):
    assert read_plan(reply).steps == CHAIN[:1]


@pytest.mark.parametrize(
    ("written", "ids"),
    [
        ({"dependencies": "s1"}, ("s1",)),
        ({"dependencies": "s1, s2"}, ("s1", "s2")),
        ({"dependencies": "Step 1 and Step 2"}, ("s1", "s2")),
        ({"dependencies": '["s1", "s2"]'}, ("s1", "s2")),
        ({"dependencies": ["S1", "s1", 2]}, ("s1", "s2")),
        ({"dependencies": ["1단계"]}, ("s1",)),
        ({"dependencies": ["read, then think"]}, ("s1",)),
        ({"dependencies": [{"id": "s1"}, {"step": 2}]}, ("s1", "s2")),
        ({"dependencies": {"s1": "its text"}}, ("s1",)),
        ({"dependencies": [], "depends_on": ["s1"], "dependsOn": "s2"}, ("s1", "s2")),
        ({"dependencies": "None"}, ()),
        ({"dependencies": [None, "n/a"]}, ()),
        ({"dependencies": ["s9", "s1"]}, ("s9", "s1")),
        ({"for_each": "Step 2"}, ("s2",)),
    ],
)
def test_dependencies(written, ids):
    first = [{"id": "s1", "title": "Read, then think", "task": "a"}, {"id": "s2", "task": "b"}]
    assert read_plan([*first, {"id": "s3", "task": "c", **written}]).steps[2].dependencies == ids


def test_a_kept_id_is_not_mistaken_for_a_new_step():
    reply = [{"id": "s1", "task": "a"}, {"task": "b", "dependencies": ["1", "Step 2"]}]
    step = read_plan(reply, kept=["1", "2"]).steps[1]
    assert (step.id, step.dependencies) == ("2b", ("1", "2"))


def test_a_direct_answer_and_discards():
    assert read_plan({"steps": [], "answer": " 안녕하세요 "}) == Plan(answer="안녕하세요")
    assert read_plan({"answer": 4}).answer == "4"
    assert read_plan({"steps": [A], "answer": "soon", "discard": [3, "x"]}) == Plan(
        steps=CHAIN[:1], discard=("3", "x")
    )


@pytest.mark.parametrize("reply", [None, "hello", 3, [], {}, [1, 2], {"steps": []}, {"achieved": True}])
def test_an_unusable_reply(reply):
    plan = read_plan(reply)
    assert (plan.steps, plan.answer) == ((), None)


def test_what_is_left_out_is_reported():
    plan = read_plan({"steps": [A, {"id": "x", "run": "make"}], "edges": [["1", "y"]]})
    assert plan.steps == CHAIN[:1]
    assert [warning.code for warning in plan.warnings] == ["EMPTY_STEP", "UNKNOWN_DEPENDENCY"]


def test_deep_nesting_is_no_trouble():
    nested = "1"
    for _ in range(5000):
        nested = [nested]
    assert read_plan([A, B | {"dependencies": nested}]).steps == CHAIN
    assert read_plan("[" * 100_000).steps == ()


keys = st.sampled_from(["steps", "plan", "id", "task", "title", "deps", "for_each", "answer", "edges", "run"])
anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=4),
    max_leaves=12,
)


@seeded
@given(anything)
def test_any_json_gives_a_plan_that_can_be_stored(reply):
    plan = read_plan(reply)
    assert msgspec.json.decode(msgspec.json.encode(plan), type=Plan) == plan
    assert all(step.id and step.task and step.run is None for step in plan.steps)


forms = st.sampled_from([str, int, float, "Step {}".format, "Title {}".format, lambda n: {"id": n}])
spellings = st.sampled_from(["dependencies", "depends_on", "dependsOn", "Needs", "dependent_on"])


@seeded
@given(st.lists(st.tuples(st.integers(1, 8), forms, spellings), max_size=6), st.booleans())
def test_an_edge_is_kept_or_warned_of(edges, joined):
    last = {"id": "last", "task": "end"}
    for number, form, key in edges:
        last.setdefault(key, []).append(form(number))
    for key, value in last.items():
        if joined and isinstance(value, list) and all(isinstance(name, str) for name in value):
            last[key] = ", ".join(value)
    steps = [{"id": n, "title": f"Title {n}", "task": "work"} for n in range(1, 6)]
    mended, faults = mend(read_plan([*steps, last]).steps)
    warned = " ".join(fault.message for fault in faults if fault.code == "UNKNOWN_DEPENDENCY")
    assert set(mended[-1].dependencies) == {str(number) for number, *_ in edges if number <= 5}
    assert all(f'{number}"' in warned for number, *_ in edges if number > 5)
