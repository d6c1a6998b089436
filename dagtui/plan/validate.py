"""Find what is wrong with a graph of steps, and mend what can be mended."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from difflib import get_close_matches

from msgspec.structs import replace

from dagtui.plan.graph import digraph
from dagtui.plan.model import Fault, Step
from dagtui.text import one_line

UNKNOWN_DEPENDENCY = "UNKNOWN_DEPENDENCY"
CYCLE_DETECTED = "CYCLE_DETECTED"
DUPLICATE_ID = "DUPLICATE_ID"
DISCONNECTED_NODE = "DISCONNECTED_NODE"

FATAL = frozenset({CYCLE_DETECTED, DUPLICATE_ID})
MAX_STEPS = 5000

_CHILD_ID = re.compile(r"(.*)\[[1-9][0-9]*\]", re.DOTALL)
# Looking for the nearest id is slow, so a huge plan gets it for its first faults only.
_MOST_COMPARISONS = 25_000


def find_faults(steps: Sequence[Step]) -> list[Fault]:
    """List every fault, each with its step and its cure."""
    return [*_duplicates(steps), *_unknown(steps), *_cycles(steps), *_disconnected(steps)]


def mend(steps: Sequence[Step], kept: Collection[str] = ()) -> tuple[tuple[Step, ...], list[Fault]]:
    """Drop a model's edges to unknown steps, with a warning. A fault whose code is in FATAL remains.

    A `kept` step is finished work that the new steps are free to leave alone, so neither it nor its
    edges make a step disconnected.
    """
    ids = {step.id for step in steps}
    dropped = [
        Fault(UNKNOWN_DEPENDENCY, f"{_no_such_step(step, name)} The edge was dropped.")
        for step, name in _unknown_edges(steps)
    ]
    mended = tuple(
        _without(step, {name for name in _referenced_steps(step) if name not in ids}) for step in steps
    )
    return mended, [*_duplicates(mended), *dropped, *_cycles(mended), *_disconnected(mended, kept)]


def drawable(steps: Sequence[Step]) -> tuple[Step, ...]:
    """Make a half-streamed plan fit to draw: no duplicates, no unknown edges and no cycles."""
    first: dict[str, Step] = {}
    for step in steps:
        first.setdefault(step.id, step)
    position = {id: index for index, id in enumerate(first)}
    group_of = {id: index for index, group in enumerate(_cyclic_groups(list(first.values()))) for id in group}

    def is_bad(step: Step, name: str) -> bool:
        # Every cycle has an edge to a step that is listed no earlier, so dropping those breaks them all.
        in_one_group = name in group_of and group_of[name] == group_of.get(step.id)
        return name not in first or (in_one_group and position[name] >= position[step.id])

    return tuple(
        _without(step, {name for name in _referenced_steps(step) if is_bad(step, name)})
        for step in first.values()
    )


def quoted(name: str) -> str:
    return f'"{one_line(name, 80)}"'


def nearest(name: str, known: Iterable[str], likeness: float = 0) -> str | None:
    """Give the known name that is most like this one, if it has that much `likeness`, from 0 to 1."""
    by_form = {_comparable(other): other for other in known}
    matches = get_close_matches(_comparable(name), by_form, n=1, cutoff=likeness)
    return by_form[matches[0]] if matches else None


def _comparable(name: str) -> str:
    """Split Korean syllables into letters, so a typo changes only one, and narrow full-width letters."""
    return unicodedata.normalize("NFKD", name[:80]).casefold()


def _referenced_steps(step: Step) -> tuple[str, ...]:
    return tuple(dict.fromkeys((*step.dependencies, *([step.for_each] if step.for_each else ()))))


def _without(step: Step, names: Collection[str]) -> Step:
    if not names:
        return step
    dependencies = tuple(name for name in step.dependencies if name not in names)
    return replace(
        step, dependencies=dependencies, for_each=None if step.for_each in names else step.for_each
    )


def _duplicates(steps: Sequence[Step]) -> Iterator[Fault]:
    fan_outs = {step.id for step in steps if step.for_each}
    for id, count in Counter(step.id for step in steps).items():
        if count > 1:
            yield Fault(DUPLICATE_ID, f"{count} steps have the id {quoted(id)}. Give each its own id.")
        if (child := _CHILD_ID.fullmatch(id)) and child[1] in fan_outs:
            yield Fault(
                DUPLICATE_ID,
                f"Step {quoted(id)} has the id of a child of the fan-out {quoted(child[1])}. Rename it.",
            )


def _unknown_edges(steps: Sequence[Step]) -> list[tuple[Step, str]]:
    ids = {step.id for step in steps}
    return [(step, name) for step in steps for name in _referenced_steps(step) if name not in ids]


def _no_such_step(step: Step, name: str) -> str:
    verb = "fans out over" if name == step.for_each else "depends on"
    return f"Step {quoted(step.id)} {verb} {quoted(name)}, which is not a step."


def _unknown(steps: Sequence[Step]) -> Iterator[Fault]:
    for index, (step, name) in enumerate(_unknown_edges(steps)):
        affordable = index * len(steps) < _MOST_COMPARISONS
        near = nearest(name, (other.id for other in steps if other.id != step.id)) if affordable else None
        cure = f"Did you mean {quoted(near)}?" if near else "Name a step's id, or remove the edge."
        yield Fault(UNKNOWN_DEPENDENCY, f"{_no_such_step(step, name)} {cure}")


def _cyclic_groups(steps: Sequence[Step]) -> list[set[str]]:
    """Give each group of steps that wait for one another: the strongly connected components."""
    later = {step.id for step in steps}
    for step in steps:
        if not later.isdisjoint(step.dependencies):
            break
        later.discard(step.id)
    else:
        # Most plans list each step after its dependencies, and need not wait for networkx to load.
        if len({step.id for step in steps}) == len(steps):
            return []

    import networkx

    graph = digraph(steps)
    looped = set(networkx.nodes_with_selfloops(graph))
    return [
        group for group in networkx.strongly_connected_components(graph) if len(group) > 1 or group <= looped
    ]


def _cycles(steps: Sequence[Step]) -> Iterator[Fault]:
    position = {step.id: index for index, step in enumerate(steps)}
    dependencies: dict[str, list[str]] = {}
    for step in steps:
        dependencies.setdefault(step.id, []).extend(step.dependencies)
    for group in sorted(_cyclic_groups(steps), key=lambda group: min(position[id] for id in group)):
        # Within a group, following dependencies always comes back to a step already passed.
        path: dict[str, int] = {}
        id = min(group, key=position.__getitem__)
        while id not in path:
            path[id] = len(path)
            id = next(name for name in dependencies[id] if name in group)
        cycle = [one_line(name, 80) for name in [*list(path)[path[id] :], id]]
        if len(cycle) > 20:
            cycle[10:-5] = [f"({len(cycle) - 15:,} more)"]
        yield Fault(
            CYCLE_DETECTED,
            f"Step {quoted(id)} waits for itself: {' -> '.join(cycle)}, where each depends on the next. "
            "Remove one of these dependencies.",
        )


def _disconnected(steps: Sequence[Step], kept: Collection[str] = ()) -> Iterator[Fault]:
    new = (step for step in steps if step.dependencies and step.id not in kept)
    joined = {id for step in new for id in (step.id, *step.dependencies)}
    for id in dict.fromkeys(step.id for step in steps):
        if joined and id not in joined and id not in kept:
            yield Fault(
                DISCONNECTED_NODE,
                f"Step {quoted(id)} has no edge to any other step. "
                "If another step needs its result, list it in that step's dependencies.",
            )
