"""Stretches of time, by which the waits for the user are left out of durations."""

from collections.abc import Iterable
from math import inf

from msgspec import Struct

Interval = tuple[float, float]


class Waits(Struct):
    """The times at which something waited for the user. A wait that goes on has no end yet."""

    intervals: list[Interval] = []

    def note(self, waiting: bool, time: float) -> None:
        was_waiting = bool(self.intervals) and self.intervals[-1][1] == inf
        if waiting and not was_waiting:
            self.intervals.append((time, inf))
        elif was_waiting and not waiting:
            self.intervals[-1] = (self.intervals[-1][0], time)

    def around(self, start: float, end: float) -> list[Interval]:
        """Give the parts of the time from `start` to `end` in which nothing waited."""
        parts = []
        for since, until in self.intervals:
            parts.append((start, min(since, end)))
            start = max(start, until)
        return [(since, until) for since, until in (*parts, (start, end)) if since < until]


def merged(intervals: Iterable[Interval]) -> list[Interval]:
    """Join the intervals that overlap, and put them in order."""
    joined: list[Interval] = []
    for start, end in sorted(intervals):
        if joined and start <= joined[-1][1]:
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
        else:
            joined.append((start, end))
    return joined


def total(intervals: Iterable[Interval]) -> float:
    return sum(end - start for start, end in intervals)
