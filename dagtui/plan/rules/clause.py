"""A clause of the goal, and how ordering words such as "then" and "before" place it among the others."""

from collections.abc import Iterable
from enum import Enum, auto

from msgspec import Struct


class Link(Enum):
    """How a clause is joined to the one written before it."""

    AND = auto()
    THEN = auto()
    BESIDE = auto()
    EARLIER = auto()  # It runs before that one, as "checking" does in "fix it after checking".
    ALONG = auto()  # It moves with that one, as "reading that" in "after checking this and reading that".


class Clause(Struct):
    """One piece of work in the goal. `type` is None if no pattern matched.

    A `postponed` clause runs after the next one, as the first does in "before pushing, run the tests".
    """

    texts: list[str]
    type: str | None
    link: Link = Link.AND
    postponed: bool = False
    opens_sentence: bool = False


def in_running_order(clauses: Iterable[Clause]) -> list[Clause]:
    """Reorder clauses as their ordering words ask, leaving only the links AND, THEN and BESIDE."""
    groups: list[list[Clause]] = []
    for clause in clauses:
        if clause.link is Link.ALONG and groups:
            clause.link = Link.AND
            groups[-1].append(clause)
        else:
            groups.append([clause])

    ordered: list[list[Clause]] = []
    waiting: list[list[Clause]] = []

    def release() -> None:
        while waiting:
            waiting[-1][0].link = Link.THEN
            ordered.append(waiting.pop())

    follows_postponed = False
    for group in groups:
        first = group[0]
        if follows_postponed:
            first.link = waiting[-1][0].link
        elif first.link is Link.EARLIER and ordered:
            waiting.append(ordered.pop())
            first.link = waiting[-1][0].link
        elif first.opens_sentence or first.link is Link.THEN or (waiting and not waiting[-1][0].postponed):
            release()
        follows_postponed = first.postponed
        (waiting if first.postponed else ordered).append(group)
    release()
    return [clause for group in ordered for clause in group]
