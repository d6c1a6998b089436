"""This workspace's past conversations: filter them, see what one holds, and open, rename or delete it."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Container
from textual.content import Content
from textual.widgets import Static

from dagtui.errors import DagtuiError
from dagtui.events import RunStatus
from dagtui.figures import counted
from dagtui.session.stored_runs import ConversationSummary, StoredRuns, Turn
from dagtui.text import one_line
from dagtui.ui.actions import BROWSING
from dagtui.ui.dialogs.dialog import Choice, Picker, TextDialog, confirm
from dagtui.ui.widgets.hints import Hint

_LISTED, _PREVIEWED = 200, 6
_MARKDOWN_MARKS = re.compile(r"(?m)^#+ |^```.*|^-{3,}$|\*\*|`")


def _age(seconds: float) -> str:
    for unit, size in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= size:
            return f"{seconds // size:.0f} {unit} ago"
    return "just now"


def _preview(turns: Sequence[Turn]) -> Content:
    parts = [Content.styled(f"{len(turns):,} runs, the latest first", "$text-muted")] if turns[1:] else []
    for turn in reversed(turns[-_PREVIEWED:]):
        ended = "" if turn.status is RunStatus.ACHIEVED else f"{turn.status.value.replace('_', ' ')}  "
        goal = Content.assemble(("› ", "bold $text-primary"), (one_line(turn.goal, 160), "bold"))
        answer = one_line(_MARKDOWN_MARKS.sub("", turn.answer[:2000]), 320)
        parts.append(Content.assemble(goal, "\n", (ended, "$text-warning"), answer))
    return Content("\n\n").join(parts)


class HistoryDialog(Picker[ConversationSummary]):
    BINDINGS: ClassVar[list[BindingType]] = [action.binding() for action in BROWSING]

    def __init__(self, history: StoredRuns, workspace: Path, now: float, query: str) -> None:
        super().__init__("History", [], filter="Type to search goals, results and answers", typed=query)
        self.deleted: set[str] = set()
        self._history, self._workspace, self._now = history, workspace, now
        self._fetched_for = query
        self._preview_pane = Static(id="preview")

    def compose_box(self) -> ComposeResult:
        yield from filter(None, [self.field])
        yield Container(self.options, self._preview_pane, id="both")

    def key_hints(self) -> Sequence[Hint]:
        changes = ((self.app.key_label(action.binding()), action.id) for action in BROWSING)
        return [("⏎", "open"), *changes, ("esc", "close")]

    def matching(self, typed: str) -> list[Choice[ConversationSummary]]:
        return self.choices

    def rows(self, choices: Sequence[Choice[ConversationSummary]]) -> list[Content]:
        return [Content.assemble((f"{c.note:>10}  ", "$text-muted"), one_line(c.label)) for c in choices]

    async def fetch(self) -> None:
        typed = self.typed
        found = await asyncio.to_thread(
            self._history.conversations, typed, workspace=self._workspace, limit=_LISTED
        )
        self.choices = [Choice(one, one.title, _age(self._now - one.time)) for one in found]
        self._fetched_for = typed
        if not found:
            nothing = "No conversation matches." if typed else "This folder has no conversations yet."
            self._preview_pane.update(Content.styled(nothing, "$text-muted"))
        if self.is_mounted:
            self.list_choices(afresh=True)

    def _in_background(self, group: str, work: Callable[[], Awaitable[None]]) -> None:
        async def reporting() -> None:
            try:
                await work()
            except DagtuiError as fault:
                self.app.notify(str(fault), severity="error", timeout=10)

        self.run_worker(reporting, group=group, exclusive=True)  # type: ignore[arg-type]

    def on_input_changed(self) -> None:
        if self.typed != self._fetched_for:
            self._in_background("filter", self.fetch)

    def on_option_list_option_highlighted(self) -> None:
        async def show() -> None:
            if choice := self.highlighted:
                self._preview_pane.update(
                    _preview(await asyncio.to_thread(self._history.turns, choice.value.id))
                )

        self._in_background("preview", show)

    def action_accept(self) -> None:
        async def when_fetched() -> None:
            await self.fetch()
            self.action_accept()

        if self.typed == self._fetched_for:
            super().action_accept()
        else:
            self._in_background("accept", when_fetched)

    def action_rename(self) -> None:
        async def rename() -> None:
            if choice := self.highlighted:
                about = "With no title, it goes by its first goal."
                if (title := await TextDialog("Rename", about, one_line(choice.label)).ask()) is not None:
                    await asyncio.to_thread(self._history.rename, choice.value.id, title)
                    await self.fetch()

        self._in_background("change", rename)

    def action_delete(self) -> None:
        async def delete() -> None:
            if choice := self.highlighted:
                runs = counted(choice.value.runs, "run")
                about = (
                    f"{one_line(choice.label)}\n\nThis removes {runs} for good, with what undo would need."
                )
                if await confirm("Delete this conversation?", about, "Delete it"):
                    await asyncio.to_thread(self._history.delete, choice.value.id)
                    self.deleted.add(choice.value.id)
                    await self.fetch()

        self._in_background("change", delete)
