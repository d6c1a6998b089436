"""The Changes section of a step's screen, which names each file once."""

from collections.abc import Iterator

from dagtui.events import ChangesHeld, ChangesRecorded, CopyChanged, TreeChanged
from dagtui.figures import counted
from dagtui.state.changes import ChangeEvent, by_path, list_paths, summarise
from dagtui.text import one_line
from dagtui.ui.detail.blocks import Block, styled_block
from dagtui.ui.detail.work import GAP, diff_block, line_counts

_LONG_DIFF = 60


def change_blocks(changes: list[ChangeEvent], undone: set[int], is_shared: bool) -> Iterator[Block]:
    of_path = by_path(changes)
    for path, summary in summarise(changes).paths.items():
        own = of_path[path]
        what = (
            [(f"  {summary.note}", "muted")] if summary.note else line_counts(summary.added, summary.removed)
        )
        if all(isinstance(change, TreeChanged) or change.by == "command" for change in own):
            what.append(("  by a command", "muted"))
        if taken_back := sum(change.seq in undone for change in own):
            what.append(("  undone" if taken_back == len(own) else "  partly undone", "warning"))
        yield from (GAP, styled_block((one_line(path, 1000), "bold"), *what))
        is_long = summary.added + summary.removed > _LONG_DIFF
        yield from (diff_block(change, fold=is_long) for change in own if change.diff)
    if unlisted := sum(change.unlisted for change in changes if isinstance(change, ChangesRecorded)):
        yield from (GAP, Block(f"Commands made {counted(unlisted, 'more change')}. See /diff.", "muted"))
    if is_shared:
        shared = "Files changed while its commands ran together with other steps'. /diff shows those."
        yield from (GAP, Block(shared, "muted"))


def held_blocks(held: CopyChanged) -> Iterator[Block]:
    yield styled_block(
        (list_paths(held.paths, held.files, 20), "bold"), *line_counts(held.added, held.removed)
    )
    if isinstance(held, ChangesHeld) and held.diff:
        is_long = held.added + held.removed > _LONG_DIFF
        yield Block(held.diff, language="diff", quoted=True, fold="head" if is_long else None)
