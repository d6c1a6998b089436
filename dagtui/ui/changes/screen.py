"""The screen of a run's changes: its steps and their files on the left, and one file's diff on the right."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, ClassVar

from textual import getters
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Container, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Static

from dagtui.drawing.glyphs import steady
from dagtui.encoding import decode
from dagtui.errors import DagtuiError
from dagtui.figures import counted
from dagtui.settings.folders import Folders
from dagtui.state import RunState
from dagtui.text import displayable, one_line
from dagtui.ui.base_app import BaseApp
from dagtui.ui.changes.keys import IN_THE_CHANGES
from dagtui.ui.changes.listing import Author, ChangedFile, authors_of, files_of, hunks_of
from dagtui.ui.changes.row_list import RowList
from dagtui.ui.changes.rows import author_row, file_row, line_counts, made_by, shortened_path, side_by_side
from dagtui.ui.graph.controls import run_dialog_flow
from dagtui.ui.widgets.diff_view import DiffView
from dagtui.ui.widgets.hints import Hints

Change = Callable[[str, RunState, Author, str | None], Awaitable[RunState]]
"""Does `undo`, `redo` or `land` to an author's changes, or to one path's, and gives the run as it then is."""

_STACKED_BELOW, _STACKED_ROWS = 100, 4


class ChangesScreen(ModalScreen[None], inherit_bindings=False):
    """Selecting a step narrows the files, and their diffs, to what that step did."""

    BINDINGS: ClassVar[list[BindingType]] = list(IN_THE_CHANGES)
    AUTO_FOCUS = "#files"
    DEFAULT_CSS = """
    ChangesScreen {
        background: $background;
        #heading { height: 1; padding: 0 1; text-wrap: nowrap; }
        #both { height: 1fr; layout: horizontal; }
        #lists { width: 34%; min-width: 36; max-width: 60; height: 100%; }
        #authors { max-height: 40%; }
        #files { height: 1fr; }
        #file { width: 1fr; height: 100%; border: round $border-blurred; border-title-color: $foreground; }
        #about { height: auto; max-height: 50%; padding: 0 1; }
        #diff { height: 1fr; margin-top: 1; scrollbar-size-vertical: 1; }
        DiffView { background: $background; }
        &.-stacked {
            #both { layout: vertical; }
            #lists { layout: horizontal; width: 100%; min-width: 0; max-width: 100%; }
            #authors, #files { width: 1fr; max-height: 100%; height: 100%; }
            #file { height: 1fr; }
            #diff { margin-top: 0; }
        }
    }
    """

    if TYPE_CHECKING:
        app = getters.app(BaseApp)

    def __init__(
        self, run: RunState, folders: Folders, change: Change, copy: Callable[[str], None], is_earlier: bool
    ) -> None:
        super().__init__()
        self._run, self._folders, self._change, self._copy = run, folders, change, copy
        self._is_earlier = is_earlier
        self.authors: list[Author] = []
        self.files: list[ChangedFile] = []
        self._notes: list[str] = []
        self._is_changing = False
        self._in_turn = asyncio.Lock()  # An undo ends by selecting anew, perhaps while a key does too.
        self._authors = RowList("Steps", lambda n, width: author_row(self.authors[n], width), id="authors")
        self._files = RowList("Files", lambda n, width: file_row(self.files[n], width), id="files")
        self._lists = Container(self._authors, self._files, id="lists")
        self._heading, self._about, self._hints = Static(id="heading"), Static(id="about"), Hints()
        self._diff = VerticalScroll(id="diff", can_focus=False)
        self._frame = Container(self._about, self._diff, id="file")

    @property
    def author(self) -> Author:
        return self.authors[self._authors.index]

    @property
    def file(self) -> ChangedFile | None:
        return self.files[self._files.index] if self.files else None

    def compose(self) -> ComposeResult:
        yield from (self._heading, Container(self._lists, self._frame, id="both"), self._hints)

    async def open_at(self, path: str) -> None:
        """Read the changes, and only then cover the screen. A run that only holds changes opens on those."""
        self.authors = authors_of(self._run)
        self._authors.index = int(not self.authors[0].files and len(self.authors) > 1)
        self.files, self._notes = await asyncio.to_thread(files_of, self._run, self.author, self._folders)
        await self.app.push_screen(self)
        self.set_focus(self._files)
        await self._show_lists(path)

    async def _select_author(self, index: int) -> None:
        path = self.file.path if self.file else ""
        self._authors.show(len(self.authors), index)
        try:
            self.files, self._notes = await asyncio.to_thread(files_of, self._run, self.author, self._folders)
        except DagtuiError as fault:
            self.files, self._notes = [], [str(fault)]
        await self._show_lists(path)

    async def _show_lists(self, path: str) -> None:
        self._authors.show(len(self.authors), self._authors.index)
        await self._select_file(next((n for n, file in enumerate(self.files) if file.path == path), 0))

    async def _select_file(self, index: int) -> None:
        self._files.show(len(self.files), index)
        file, notes, about = self.file, list(self._notes), list[Content]()
        with self.app.batch_update():
            await self._diff.remove_children()
            if file:
                hunks, left_out = hunks_of(file, f"dagtui diff {self._run.id}")
                about += made_by(file)
                notes[:0] = [*self._where_it_stands(file), *left_out]
                await self._diff.mount(DiffView(file.path, hunks))
            about += (Content.styled(displayable(note), "$text-warning") for note in notes)
            self._about.update(Content("\n").join(about))
            self._diff.scroll_home(animate=False, immediate=True)
            self.on_resize()

    def _where_it_stands(self, file: ChangedFile) -> list[str]:
        if self.author.is_held:
            return ["The step holds this change: it has not landed in your folder."]
        return [f"This change has been {file.state}."] if file.state else []

    def on_resize(self) -> None:
        width, file = self.app.size.width, self.file
        self.set_class(is_stacked := width < _STACKED_BELOW, "-stacked")
        rows = min(_STACKED_ROWS, max(len(self.authors), self.authors[0].files))
        self._lists.styles.height = rows + 2 if is_stacked else None
        self._authors.styles.height = None if is_stacked else len(self.authors) + 2
        self._frame.border_title = shortened_path(file.path, width // 2).stylize("bold") if file else ""
        self._frame.border_subtitle = line_counts(file.added, file.removed) if file else ""
        which = "Earlier run" if self._is_earlier else "Changes so far" if self._run.running else "Changes"
        title = Content.assemble((which, "bold $text-primary"), f"  {steady(one_line(self._run.goal))}")
        lines = line_counts(sum(each.added for each in self.files), sum(each.removed for each in self.files))
        total = Content.assemble((f"  {counted(len(self.files), 'file')}  ", "$text-muted"), lines)
        self._heading.update(side_by_side(title, total, width - 2), layout=False)
        self._show_hints()

    def on_descendant_focus(self) -> None:
        self._show_hints()

    def on_screen_resume(self) -> None:
        self._show_hints()

    def _show_hints(self) -> None:
        what = "file" if self._path else "step" if self.author.step else "all"
        words = {
            "other_list": "files" if self.focused is self._authors else "steps",
            "undo_change": f"undo {what}",
            "redo_change": f"redo {what}",
        }
        hints = [
            (self.app.key_label(key), words.get(str(key.id), key.description))
            for key in IN_THE_CHANGES
            if key.show and not self._refusal(str(key.id).removesuffix("_change"))
        ]
        self._hints.show([("↑↓", "select"), *hints], "Changing the files…" * self._is_changing)

    # Keys

    @property
    def _path(self) -> str | None:
        """The file that a key acts on, or None if it acts on the selected step."""
        return self.file.path if self.file and self.focused is self._files else None

    def _refusal(self, verb: str) -> str:
        """Say why this cannot be done to the selection, or nothing if it can."""
        state = self.file.state if self.file and self._path else self.author.state
        match verb:
            case _ if self._is_changing:
                return "The files are still being changed."
            case "land" if not self.author.is_held:
                return "Only the changes that a step holds can be landed."
            case "undo" | "redo" if self.author.is_held:
                return f"These changes have not landed, so there is nothing to {verb}."
            case "undo" if state == "undone":
                return "This has already been undone."
            case "redo" if not state:
                return "This has not been undone."
        return ""

    async def _select(self, rows: RowList, index: int) -> None:
        async with self._in_turn:
            if 0 <= index < rows.count and index != rows.index:
                await (self._select_author if rows is self._authors else self._select_file)(index)

    @property
    def _list(self) -> RowList:
        return self._authors if self.focused is self._authors else self._files

    async def action_move(self, direction: int) -> None:
        await self._select(self._list, self._list.index + direction)

    async def action_move_to(self, index: int) -> None:
        await self._select(self._list, index % max(1, self._list.count))

    async def on_row_list_clicked(self, message: RowList.Clicked) -> None:
        await self._select(message.rows, message.index)

    def action_other_list(self) -> None:
        self.set_focus(self._files if self.focused is self._authors else self._authors)

    def action_lines(self, count: int) -> None:
        self._diff.scroll_relative(y=count, animate=False, immediate=True)

    def action_page(self, direction: int) -> None:
        self.action_lines(direction * max(1, self._diff.size.height - 1))

    def action_copy_patch(self) -> None:
        self._copy("".join(decode(file.patch) for file in self.files if self._path in (None, file.path)))

    async def action_change(self, verb: str) -> None:
        self.app.clear_notifications()
        if why := self._refusal(verb):
            self.app.notify(why)
        else:
            await run_dialog_flow(self.app, self, self._change_and_reload(verb))

    async def _change_and_reload(self, verb: str) -> None:
        self._is_changing = True
        try:
            self._run = await self._change(verb, self._run, self.author, self._path)
        except DagtuiError as fault:
            self.app.notify(displayable(str(fault)), severity="error", timeout=8)
        async with self._in_turn:
            selected = self.author.step_id, self.author.round_number
            self.authors, self._is_changing = authors_of(self._run), False
            places = [(author.step_id, author.round_number) for author in self.authors]
            await self._select_author(places.index(selected) if selected in places else 0)

    def action_close_changes(self) -> None:
        self.app.clear_notifications()  # The chat says the same.
        self.dismiss()
