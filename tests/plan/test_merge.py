from dagtui.plan.graph import placed
from dagtui.plan.merge import merge
from dagtui.plan.model import Plan, Step
from dagtui.plan.validate import mend


def step(id, task, *dependencies, **more):
    return Step(id=id, task=task, dependencies=dependencies, **more)


READ, SUM = step("a", "read"), step("b", "sum", "a")


def test_finished_steps_carry_over_and_can_be_depended_on():
    merged = merge(placed([READ, SUM]), Plan(steps=(step("c", "write", "b"),)), 1)
    assert merged.steps == (READ, SUM, step("c", "write", "b"))
    assert (merged.kept, merged.restated) == ({"a": "a", "b": "b"}, ())


def test_restated_steps_are_kept():
    merged = merge([READ, SUM], Plan(steps=(SUM, READ, step("c", "write", "b"))), 1)
    assert [s.id for s in merged.steps] == ["a", "b", "c"]
    assert (merged.kept, merged.restated) == ({"a": "a", "b": "b"}, ("b", "a"))


def test_restated_steps_can_run_again():
    merged = merge([READ, SUM], Plan(steps=(SUM,)), 1, rerun_restated=True)
    assert merged.steps == (READ, step("r1.b", "sum", "a"), SUM)
    assert (merged.kept, merged.restated) == ({"a": "a", "r1.b": "b"}, ("b",))


def test_a_changed_step_owns_its_id_and_what_is_restated_below_it_runs_again():
    last = step("c", "write", "b")
    merged = merge([READ, SUM, last], Plan(steps=(last, SUM, step("a", "read more"))), 2)
    assert merged.kept == {"r2.a": "a", "r2.b": "b", "r2.c": "c"}
    assert merged.steps[1] == step("r2.b", "sum", "r2.a")
    assert merged.steps[3:] == (last, SUM, step("a", "read more"))


def test_a_step_that_names_its_own_id_means_the_old_one():
    merged = merge([READ], Plan(steps=(step("a", "check {item}", "a", for_each="a"),)), 1)
    assert merged.steps[1] == step("a", "check {item}", "r1.a", for_each="r1.a")


def test_a_discarded_step_goes_with_its_edges():
    merged = merge([READ, step("b", "sum", "a", for_each="a")], Plan(steps=(READ,), discard=("a",)), 1)
    assert merged.steps == (step("b", "sum"), READ)
    assert merged.kept == {"b": "b"}


def test_an_edge_to_a_discarded_step_is_warned_of():
    merged = merge([READ], Plan(steps=(step("a", "again", "a"),), discard=("a",)), 1)
    assert [fault.code for fault in mend(merged.steps)[1]] == ["UNKNOWN_DEPENDENCY"]


def test_a_new_name_never_collides():
    merged = merge([READ], Plan(steps=(step("a", "x"), step("r1.a", "y"))), 1)
    assert merged.kept == {"r1.r1.a": "a"}


def test_duplicates_are_left_for_validation():
    merged = merge([READ], Plan(steps=(READ, READ)), 1)
    assert [fault.code for fault in mend(merged.steps)[1]] == ["DUPLICATE_ID"]
