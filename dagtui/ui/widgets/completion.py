"""The list that opens over the prompt after a `/` or an `@`."""

import asyncio
import heapq
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress

from rich.cells import cell_len
from textual import events
from textual.content import Content
from textual.message import Message
from textual.widget import Widget

from dagtui.errors import DagtuiError
from dagtui.session.settings_sources import SettingsSources
from dagtui.text import one_line, printable
from dagtui.ui.actions import COMMANDS

_ROWS = 8
_FILE_LIMIT = 20_000
_COMMAND = re.compile(r"/[\w.-]*")
_PLAN = re.compile(r"(?i)/run +\S*")
_MENTION = re.compile(r"(?<!\S)@\S*$")


class Completions(Widget):
    DEFAULT_CSS = """
    Completions {
        display: none;
        overlay: screen;
        position: absolute;
        width: 100%;
        border: round $border;
        border-subtitle-color: $text-muted;
        background: $background;
        text-wrap: nowrap;
        text-overflow: ellipsis;
        &.-in-line { overlay: none; position: relative; }
    }
    """
    ALLOW_SELECT = False

    class Clicked(Message):
        """The user chose a completion with the mouse."""

    def __init__(self, sources: SettingsSources) -> None:
        super().__init__()
        self.skills: dict[str, str] = {}
        self._sources = sources
        self._files: list[str] = []
        self._plans: dict[str, str] = {}
        self._typed = ""
        self._rows: list[tuple[str, str]] = []
        self._index = 0

    @property
    def choice(self) -> tuple[str, str]:
        """What was typed, and what is to take its place."""
        return self._typed, self._rows[self._index][0]

    def update_for(self, before_cursor: str, *, first_line: bool) -> bool:
        command = _COMMAND.fullmatch(before_cursor) or _PLAN.fullmatch(before_cursor)
        found = (first_line and command) or _MENTION.search(before_cursor)
        typed = found.group() if found else ""
        if typed != self._typed:
            if typed.startswith("@") and not self._typed.startswith("@"):
                self._look_up(self._list_files)
            elif _PLAN.fullmatch(typed) and not _PLAN.fullmatch(self._typed):
                self._look_up(self._list_plans)
            elif typed.startswith("/") and not self._typed.startswith("/"):
                self._look_up(self.load_skills)
            self._typed = typed
            self._list(self._matches())
        return bool(self._rows)

    def _look_up(self, work: Callable[[], Awaitable[object]]) -> None:
        """A coroutine would be left unawaited if the next look-up replaced it before it began."""
        self.run_worker(work, exclusive=True)

    def close(self) -> bool:
        """Close the list until more is typed. Give False if it was already closed."""
        was_open = bool(self._rows)
        self._list([])
        return was_open

    def move(self, direction: int) -> None:
        self._index = (self._index + direction) % len(self._rows)
        self.border_subtitle = f"{self._index + 1} of {len(self._rows)}" if len(self._rows) > _ROWS else ""
        self.refresh()

    async def load_skills(self) -> list[str]:
        """Read the skills' names and descriptions again. Give a sentence on each thing that is wrong."""
        try:
            found, faults = await asyncio.to_thread(self._sources.skills)
        except DagtuiError as fault:
            return [str(fault)]
        skills = {skill.name: one_line(skill.description) for skill in found}
        if skills != self.skills:
            self.skills = skills
            self._list(self._matches())
        return faults

    async def _list_plans(self) -> None:
        with suppress(DagtuiError):  # Running one will say what is wrong.
            found = await asyncio.to_thread(self._sources.plans)
            self._plans = {name: self._sources.describe_plan(path) for name, path in found.items()}
            self._list(self._matches())

    async def _list_files(self) -> None:
        def list_them() -> list[str]:
            from dagtui.session.attachments import workspace_files

            return [
                path for path in workspace_files(self._sources.workspace, _FILE_LIMIT) if path.isprintable()
            ]

        files = await asyncio.to_thread(list_them)
        if files != self._files:
            self._files = files
            self._list(self._matches())

    def _matches(self) -> list[tuple[str, str]]:
        wanted = self._typed[1:].lower()
        if _PLAN.fullmatch(self._typed):
            begun = wanted.partition(" ")[2].strip()
            names = sorted((name for name in self._plans if name.lower().startswith(begun)), key=str.lower)
            return [
                (f'/run "{name}"' if " " in name else f"/run {name}", self._plans[name]) for name in names
            ]
        if self._typed.startswith("/"):
            commands = {name: action.title for name, action in COMMANDS.items()}
            skills = {name: about for name, about in self.skills.items() if name.lower() not in commands}
            rows = [(f"/{name}", about) for name, about in (commands | skills).items()]
            # A name that is typed in full comes first, so that Enter does not complete it to a longer one.
            rows.sort(key=lambda row: row[0][1:].lower() != wanted)
            return [row for row in rows if row[0][1:].lower().startswith(wanted)]
        if not self._typed:
            return []

        def rank(path: str) -> tuple[bool, int, str]:
            return not path.rpartition("/")[2].lower().startswith(wanted), len(path), path

        paths = heapq.nsmallest(50, (path for path in self._files if wanted in path.lower()), rank)
        return [(f'@"{path}"' if " " in path else f"@{path}", "") for path in paths]

    def _list(self, rows: list[tuple[str, str]]) -> None:
        self._rows, self._index = rows, 0
        self.display = bool(rows)
        if rows:
            height = min(len(rows), _ROWS) + 2
            # Textual cuts an overlay at the edges of the panes under it, and so erases wide characters.
            # A list that has any therefore pushes the panes up, and does not cover them.
            in_line = any(cell_len(text) != len(text) for row in rows for text in row)
            self.set_class(in_line, "-in-line")
            self.styles.height, self.styles.offset = height, (0, 0 if in_line else -height)
            self.move(0)

    @property
    def _top(self) -> int:
        return max(0, self._index - _ROWS + 1)

    def on_click(self, event: events.Click) -> None:
        if (offset := event.get_content_offset(self)) is not None:
            self._index = min(self._top + offset.y, len(self._rows) - 1)
            self.post_message(self.Clicked())

    def render(self) -> Content:
        lines, column = [], max([14, *(cell_len(text) + 2 for text, about in self._rows if about)])
        for index, (text, about) in list(enumerate(self._rows))[self._top : self._top + _ROWS]:
            chosen = index == self._index
            line = Content.assemble(
                "› " if chosen else "  ",
                printable(text),
                " " * (column - cell_len(text)),
                (about, "$text-muted"),
            )
            line = line.truncate(self.size.width, ellipsis=True, pad=True)
            lines.append(line.stylize_before("bold on $block-cursor-background") if chosen else line)
        return Content("\n").join(lines)
