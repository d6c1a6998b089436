"""What follows from a plan's edges: stages, chains and descendants.

A plan under review may be faulty, so nothing here raises on an unknown dependency or a cycle.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from types import MappingProxyType
from typing import TYPE_CHECKING

from dagtui.plan.model import PlannedStep, Step, written_fields

if TYPE_CHECKING:
    import networkx


def natural_key(id: str) -> tuple[tuple[tuple[int, str], ...], str]:
    """Sort `2` before `10`, and `t2` before `t10`."""
    # Numbers are compared by length and then as text, because int() refuses very long ones.
    parts = (
        (len(part.lstrip("0")), part.lstrip("0")) if index % 2 else (0, part)
        for index, part in enumerate(re.split(r"([0-9]+)", id))
    )
    return tuple(parts), id


def digraph(steps: Iterable[Step]) -> "networkx.DiGraph[str]":
    """Give the graph whose edges lead from each step to its dependents."""
    import networkx

    graph: networkx.DiGraph[str] = networkx.DiGraph()
    for id, dependencies in _known_dependencies(steps).items():
        graph.add_node(id)
        graph.add_edges_from((dependency, id) for dependency in dependencies)
    return graph


def stages(steps: Iterable[Step]) -> dict[str, int]:
    """A step's stage is 0 with no dependencies, else its latest dependency's stage plus 1."""
    dependencies = _known_dependencies(steps)
    stage = dict.fromkeys(dependencies, 0)
    for id in _in_order(dependencies):
        stage[id] = max((stage[dependency] + 1 for dependency in dependencies[id]), default=0)
    return stage


def chain_lengths(steps: Iterable[Step]) -> dict[str, int]:
    """Count the steps in each step's longest chain of dependents: 0 if nothing depends on it."""
    dependencies = _known_dependencies(steps)
    length = dict.fromkeys(dependencies, 0)
    for id in reversed(_in_order(dependencies)):
        for dependency in dependencies[id]:
            length[dependency] = max(length[dependency], length[id] + 1)
    return length


def descendant_counts(steps: Iterable[Step]) -> dict[str, int]:
    """Count the steps downstream of each step."""
    dependencies = _known_dependencies(steps)
    # Each step is one bit of an integer, because sets would take a gigabyte on a chain of 5,000.
    below = dict.fromkeys(dependencies, 0)
    for bit, id in enumerate(reversed(_in_order(dependencies))):
        for dependency in dependencies[id]:
            below[dependency] |= below[id] | 1 << bit
    return {id: bits.bit_count() for id, bits in below.items()}


def downstream(steps: Iterable[Step], id: str) -> set[str]:
    """Give every step that depends on this one, directly or not."""
    import networkx

    graph = digraph(steps)
    return set(networkx.descendants(graph, id)) if id in graph else set()


def placed(steps: Sequence[Step], kept: Mapping[str, str] = MappingProxyType({})) -> tuple[PlannedStep, ...]:
    """Give each step its stage. `kept` maps a kept step's id to its id in the round before."""
    stage = stages(steps)
    return tuple(
        PlannedStep(
            **written_fields(step),
            stage=stage[step.id],
            kept=step.id in kept,
            kept_from=kept.get(step.id),
        )
        for step in steps
    )


def _known_dependencies(steps: Iterable[Step]) -> dict[str, list[str]]:
    written: dict[str, list[str]] = {}
    for step in steps:
        written.setdefault(step.id, []).extend(step.dependencies)
    return {id: [name for name in names if name in written] for id, names in written.items()}


def _in_order(dependencies: Mapping[str, list[str]]) -> list[str]:
    """Sort the steps topologically. Those in or after a cycle come last."""
    # Every plan is sorted, so this uses graphlib: a run of commands should not wait for networkx to load.
    sorter = TopologicalSorter(dependencies)
    with suppress(CycleError):
        sorter.prepare()
    order: list[str] = []
    while ready := sorter.get_ready():
        order += ready
        sorter.done(*ready)
    return list(dict.fromkeys([*order, *dependencies]))
