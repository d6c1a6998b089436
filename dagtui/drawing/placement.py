"""Placing the nodes of the layered layout: what is in each row, in what order, and at which column.

Columns are two cells apart, so that vertical lines never touch.
"""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Sequence
from itertools import accumulate, pairwise

from msgspec import Struct

from dagtui.drawing.shape import Shape, bits

SWEEPS = 4
TRUNK_WEIGHT = 4


class Item(Struct, eq=False):
    """A node or, if `node` is None, a trunk: a vertical line that carries edges past this row.

    The edges that leave it start at the nodes `sources` and end at the nodes `onward`. Both are bit masks.
    """

    node: int | None
    sources: int
    onward: int
    above: list["Item"] = []
    below: list["Item"] = []
    arrivals: int = 0
    rank: int = 0
    column: int = 0
    half_width: int = 0  # The cells to either side of its column.

    @property
    def targets(self) -> int:
        """The nodes at which the edges that enter this item end."""
        return self.onward if self.node is None else self.sources


class Bus(Struct, eq=False):
    """One line between two rows. Every one of `tops` leads to every one of `bottoms`."""

    tops: list[Item]
    bottoms: list[Item]


class Tier(Struct):
    """A row, and the buses that lead from it to the next."""

    items: list[Item]
    buses: list[Bus] = []


def tiers_of(shape: Shape, stages: list[list[int]]) -> list[Tier]:
    """Make the rows. Only items with the same children share a bus, or false edges would appear."""
    tiers = [Tier([Item(n, 1 << n, bits(shape.children[n])) for n in stage]) for stage in stages]
    for (tier, following), stage in zip(pairwise(tiers), stages[1:], strict=True):
        nodes, beyond = list(following.items), ~bits(stage)
        alike: dict[int, list[Item]] = {}
        for item in tier.items:
            if item.onward:
                alike.setdefault(item.onward, []).append(item)
        for onward, tops in alike.items():
            bottoms = [item for item in nodes if item.sources & onward]
            if onward & beyond:
                bottoms.append(Item(None, sum(top.sources for top in tops), onward & beyond))
                following.items.append(bottoms[-1])
            tier.buses.append(Bus(tops, bottoms))
            for top in tops:
                top.below = bottoms
            for bottom in bottoms:
                bottom.above += tops
                bottom.arrivals += 1
    return tiers


def reduce_crossings(tiers: list[Tier]) -> None:
    """Order each row by barycentre sweeps, then by swapping neighbours while crossings fall."""
    rows = [tier.items for tier in tiers]
    for row in rows:
        _rank(row)
    fewest, best = _crossings(rows), [list(row) for row in rows]
    for sweep in range(SWEEPS):
        if not fewest:
            break
        downward = sweep % 2 == 0
        for row in rows[1:] if downward else rows[-2::-1]:
            _sort_by_barycentre(row, downward)
        if (count := _crossings(rows)) < fewest:
            fewest, best = count, [list(row) for row in rows]
    for row, order in zip(rows, best, strict=True):
        row[:] = order
        _rank(row)
    for _ in range(SWEEPS if fewest else 0):
        if not sum(_swap_neighbours(row) for row in rows):
            break


def offsets(row: Sequence[Item]) -> list[int]:
    """Each item's column when the row is packed tight from column 0."""
    return [0, *accumulate((left.half_width + right.half_width + 3) // 2 for left, right in pairwise(row))]


def bounds(row: Sequence[Item], width: int) -> tuple[int, int]:
    """The lowest column for the first item, and the highest for the last."""
    return (row[0].half_width + 1) // 2, (width - 1 - row[-1].half_width) // 2


def assign_columns(tiers: list[Tier], width: int) -> None:
    """Move each item as near to its neighbours in the rows above and below as its own row allows."""
    rows = [(tier.items, offsets(tier.items), bounds(tier.items, width)) for tier in tiers]
    for row, packed, limits in rows:
        for item, column in zip(row, spread([width / 4] * len(row), packed, limits), strict=True):
            item.column = column
    for sweep in range(SWEEPS + 1):
        downward = sweep % 2 == 0
        for row, packed, limits in rows if downward else rows[::-1]:
            wanted = [_wanted_column(item, item.above if downward else item.below) for item in row]
            weights = [TRUNK_WEIGHT if item.node is None else 1 for item in row]
            for item, column in zip(row, spread(wanted, packed, limits, weights), strict=True):
                item.column = column


def spread(
    wanted: Sequence[float], packed: Sequence[int], limits: tuple[int, int], weights: Sequence[int] = ()
) -> list[int]:
    """Give the columns nearest to `wanted`, by least squares, that are no closer together than `packed`.

    This is isotonic regression, solved by pooling adjacent violators.
    """
    pools: list[tuple[float, int, int]] = []
    for want, offset, weight in zip(wanted, packed, weights or [1] * len(wanted), strict=True):
        total, count = (want - offset) * weight, 1
        while pools and pools[-1][0] / pools[-1][1] > total / weight:
            before = pools.pop()
            total, weight, count = total + before[0], weight + before[1], count + before[2]
        pools.append((total, weight, count))
    low, high = limits[0], limits[1] - packed[-1]
    shifts = (max(low, min(high, round(total / weight))) for total, weight, n in pools for _ in range(n))
    return [shift + offset for shift, offset in zip(shifts, packed, strict=True)]


def _wanted_column(item: Item, neighbours: list[Item]) -> float:
    """Give the neighbours' mean column. Nodes follow nodes before trunks, which keeps chains straight."""
    nodes = [other for other in neighbours if (other.node is None) == (item.node is None)] or neighbours
    return sum(other.column for other in nodes) / len(nodes) if nodes else item.column


def _rank(row: list[Item]) -> None:
    for rank, item in enumerate(row):
        item.rank = rank


def _sort_by_barycentre(row: list[Item], downward: bool) -> None:
    """Sort a row by the mean rank of each item's neighbours. An item with none stays where it is."""
    linked = [(item, others) for item in row if (others := item.above if downward else item.below)]
    moved = sorted(linked, key=lambda pair: sum(other.rank for other in pair[1]) / len(pair[1]))
    for (was, _), (item, _) in zip(linked, moved, strict=True):
        row[was.rank] = item
    _rank(row)


def _crossings(rows: list[list[Item]]) -> int:
    count = 0
    for row in rows:
        seen: list[int] = []
        for item in row:
            for other in item.below:
                count += len(seen) - bisect_right(seen, other.rank)
            for other in item.below:
                insort(seen, other.rank)
    return count


def _swap_neighbours(row: list[Item]) -> int:
    ends = {item: [sorted([o.rank for o in side]) for side in (item.above, item.below)] for item in row}
    swaps = 0
    for rank in range(len(row) - 1):
        left, right = row[rank], row[rank + 1]
        gain = 0
        for ours, theirs in zip(ends[left], ends[right], strict=True):
            for end in ours:
                gain += bisect_left(theirs, end) - (len(theirs) - bisect_right(theirs, end))
        if gain > 0:
            row[rank], row[rank + 1] = right, left
            swaps += 1
    _rank(row)
    return swaps
