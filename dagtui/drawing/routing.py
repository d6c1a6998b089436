"""Routing the edges between two rows of the layered layout, as a channel router does.

A net is a bus with its end points fixed. Each net that is not straight runs along a horizontal track.
"""

from itertools import count
from typing import NamedTuple

from msgspec import Struct

from dagtui.drawing.geometry import Stroke, Way
from dagtui.drawing.placement import Bus, Item, spread
from dagtui.drawing.shape import Bits

_STRAIGHT_WEIGHT = 100


class _Top(NamedTuple):
    x: int
    y: int
    sources: int


class _Bottom(NamedTuple):
    x: int
    targets: int
    arrow: bool = False


class _Net(Struct, eq=False):
    tops: list[_Top]
    bottoms: list[_Bottom]

    @property
    def span(self) -> tuple[int, int]:
        xs = [top.x for top in self.tops] + [bottom.x for bottom in self.bottoms]
        return min(xs), max(xs)

    @property
    def sources(self) -> int:
        return sum(top.sources for top in self.tops)

    @property
    def targets(self) -> int:
        return sum(bottom.targets for bottom in self.bottoms)


def route(buses: list[Bus], top: int, least: int) -> tuple[list[Stroke], int]:
    """Route the buses down from line `top`, over at least `least` lines.

    Give their strokes, and the line that the arrowheads are on.
    """
    nets = _nets(buses, top)
    straight = [net for net in nets if net.span[0] == net.span[1]]
    tracks, strokes = _pack([net for net in nets if net not in straight], nets, top)
    end = max([top + least, *tracks.values()]) + 1
    for net in nets:
        track, sources = tracks.get(net, top), net.sources
        if net in tracks:
            strokes += _gather(net, track)
        for x, targets, arrow in net.bottoms:
            strokes.append(Stroke(x, track, x, end, Bits(sources | targets)))
            if arrow:
                strokes.append(Stroke(x, end, x, end, Bits(sources | targets), Way.DOWN))
    return strokes, end


def _nets(buses: list[Bus], top: int) -> list[_Net]:
    """Give each bus an arrowhead of its own on each of its nodes."""
    nets = {bus: _Net([_Top(2 * item.column, top, item.sources) for item in bus.tops], []) for bus in buses}
    arriving: dict[Item, list[Bus]] = {}
    for bus in buses:
        for item in bus.bottoms:
            arriving.setdefault(item, []).append(bus)
    for item, own in arriving.items():
        if item.node is None:
            nets[own[0]].bottoms.append(_Bottom(2 * item.column, item.targets))
            continue
        room = (item.half_width - 1) // 2
        own.sort(key=lambda bus: sum(top.column for top in bus.tops) / len(bus.tops))
        step = 2 if len(own) <= room else 1
        wanted = [_entry(bus, item, room) for bus in own]
        # A line that could come straight in is the last to be moved aside.
        straight = (
            any(top.column == port for top in bus.tops) for bus, port in zip(own, wanted, strict=True)
        )
        weights = [_STRAIGHT_WEIGHT if is_straight else 1 for is_straight in straight]
        limits = item.column - room, item.column + room
        ports = spread(wanted, range(0, step * len(own), step), limits, weights)
        for bus, port in zip(own, ports, strict=True):
            nets[bus].bottoms.append(_Bottom(2 * port, item.targets, arrow=True))
    return list(nets.values())


def _entry(bus: Bus, item: Item, room: int) -> int:
    """Choose where a bus enters a node: straight down if it is above the node, else at the middle."""
    nearest = min((top.column for top in bus.tops), key=lambda column: abs(column - item.column))
    return nearest if abs(nearest - item.column) <= (room if len(bus.tops) == 1 else 1) else item.column


def _pack(bent: list[_Net], nets: list[_Net], y: int) -> tuple[dict[_Net, int], list[Stroke]]:
    """Assign tracks by the left-edge algorithm.

    If one net comes down a column and another leaves by it, the first gets the higher track.
    """
    tracks: dict[_Net, int] = {}
    strokes: list[Stroke] = []
    spans = {net: net.span for net in bent}
    waiting = sorted(bent, key=spans.__getitem__)
    used = {top.x for net in nets for top in net.tops} | {end.x for net in nets for end in net.bottoms}
    while waiting:
        y += 1
        coming_down = {top.x: net for net in waiting for top in net.tops}
        edge = -1
        for net in waiting:
            if spans[net][0] > edge and all(coming_down.get(end.x, net) is net for end in net.bottoms):
                tracks[net], edge = y, spans[net][1]
        if edge < 0:
            net = next(
                other
                for end in waiting[0].bottoms
                if (other := coming_down.get(end.x, waiting[0])) is not waiting[0]
            )
            strokes += _sidestep(net, y, used)
            spans[net] = net.span
        waiting = [net for net in waiting if net not in tracks]
    return tracks, strokes


def _sidestep(net: _Net, y: int, used: set[int]) -> list[Stroke]:
    """Break a cycle of nets that must each lie above the next, by moving one to a free column."""
    start = net.tops[0].x
    x = next(x for gap in count(2, 2) for x in (start - gap, start + gap) if x >= 0 and x not in used)
    used.add(x)
    strokes = _gather(_Net(net.tops, [_Bottom(x, net.targets)]), y)
    net.tops = [_Top(x, y, net.sources)]
    return strokes


def _gather(net: _Net, track: int) -> list[Stroke]:
    """Give the strokes down to a track and along it. Each end has a stroke for the part that it uses."""
    tops, bottoms = [top.x for top in net.tops], [bottom.x for bottom in net.bottoms]
    targets = net.targets
    strokes = [Stroke(x, y, x, track, Bits(sources | targets)) for x, y, sources in net.tops]
    strokes += [Stroke(min(x, *bottoms), track, max(x, *bottoms), track, Bits(own)) for x, _, own in net.tops]
    strokes += [Stroke(min(x, *tops), track, max(x, *tops), track, Bits(own)) for x, own, _ in net.bottoms]
    return strokes
