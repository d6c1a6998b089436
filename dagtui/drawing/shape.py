"""The structure of a plan. Its layout depends only on this and on the space available."""

from collections.abc import Iterable, Sequence

from msgspec import Struct
from rich.cells import cell_len

from dagtui.drawing.glyphs import steady


class Node(Struct, frozen=True):
    id: str
    dependencies: tuple[str, ...]
    title: str
    is_item: bool = False
    kept: bool = False


class Shape(Struct, frozen=True):
    """A graph whose nodes are known by their place in the plan.

    `order` puts each node after its parents, and as soon after them as it can. `backward` holds the
    edges, as (parent, child), that were taken out to break cycles. `kept` nodes will not run.
    """

    parents: list[list[int]]
    children: list[list[int]]
    title_widths: list[int]
    order: list[int]
    backward: list[tuple[int, int]]
    kept: frozenset[int] = frozenset()

    @classmethod
    def of(cls, nodes: Sequence[Node]) -> "Shape":
        """Make the shape. A plan that is still streaming may name missing steps, or have a cycle."""
        index = {node.id: number for number, node in enumerate(nodes)}
        parents = [sorted({index[name] for name in node.dependencies if name in index}) for node in nodes]
        order = _depth_first(parents)
        turn = {node: place for place, node in enumerate(order)}
        backward = [(p, child) for child, ps in enumerate(parents) for p in ps if turn[p] >= turn[child]]
        for parent, child in backward:
            parents[child].remove(parent)
        widths = [cell_len(steady(node.title)) for node in nodes]
        kept = frozenset(number for number, node in enumerate(nodes) if node.kept)
        return cls(parents, _children(parents), widths, order, backward, kept)

    def __len__(self) -> int:
        return len(self.parents)

    def stages(self) -> list[list[int]]:
        stage = [0] * len(self)
        for node in self.order:
            stage[node] = max((stage[parent] + 1 for parent in self.parents[node]), default=0)
        rows: list[list[int]] = [[] for _ in range(max(stage, default=-1) + 1)]
        for node, number in enumerate(stage):
            rows[number].append(node)
        return rows

    def steps_to_run(self, stages: list[list[int]]) -> list[int]:
        return [sum(node not in self.kept for node in stage) for stage in stages]


class Bits(int):
    """A set of nodes as a bit mask, which is quick to unite and compare while the graph is small."""

    def __contains__(self, node: object) -> bool:
        return isinstance(node, int) and bool(self >> node & 1)


def bits(nodes: Iterable[int]) -> int:
    mask = 0
    for node in nodes:
        mask |= 1 << node
    return mask


def _children(parents: list[list[int]]) -> list[list[int]]:
    children: list[list[int]] = [[] for _ in parents]
    for child, own in enumerate(parents):
        for parent in own:
            children[parent].append(child)
    return children


def _depth_first(parents: list[list[int]]) -> list[int]:
    children = _children(parents)
    unmet = [len(own) for own in parents]
    ready = [node for node in reversed(range(len(parents))) if not unmet[node]]
    in_cycles = (node for node in range(len(parents)) if unmet[node] > 0)
    order: list[int] = []
    while len(order) < len(parents):
        node = ready.pop() if ready else next(in_cycles)
        unmet[node] = 0
        order.append(node)
        for child in reversed(children[node]):
            unmet[child] -= 1
            if unmet[child] == 0:
                ready.append(child)
    return order
