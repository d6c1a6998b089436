"""The Textual app: themes, keys, the window title and the way out. The work is in its one main screen."""

import asyncio
import logging
import traceback
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, ClassVar

import textual.screen
from rich.text import Text
from textual import events
from textual.app import App
from textual.binding import Binding, BindingType
from textual.driver import Driver
from textual.filter import LineFilter, NoColor
from textual.notifications import SeverityLevel
from textual.worker import WorkerFailed

from dagtui.settings.folders import Folders
from dagtui.settings.schema import Settings
from dagtui.text import displayable, one_line
from dagtui.ui.actions import ANYWHERE
from dagtui.ui.appearance.ascii import AsciiFilter
from dagtui.ui.appearance.themes import DEFAULT_THEME, load_themes
from dagtui.ui.keys import key_label, latin_twin, read_keymap
from dagtui.ui.terminal.driver import TerminalDriver
from dagtui.ui.widgets.ordered_input import Typed

if TYPE_CHECKING:
    from dagtui.ui.run_screen import WatchScreen

# A change waits for the next of these periods to be painted. A run paints at its own, slower, pace.
textual.screen.UPDATE_PERIOD = 1 / 240  # type: ignore[misc]

_ASCII, _NO_COLOR = AsciiFilter(), NoColor()


class DagtuiApp(App[None]):
    TITLE = "dagtui"
    # Textual reads no CSS of the default screen's own.
    CSS_PATH = ["app.tcss", "run_screen.tcss", "screens/conversation.tcss"]  # noqa: RUF012
    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [action.binding() for action in ANYWHERE]

    main: "WatchScreen"

    def __init__(self, make_main: Callable[[], "WatchScreen"], settings: Settings, folders: Folders) -> None:
        self.ascii, self.editing = settings.ui.ascii, False
        super().__init__()
        self.folders = folders
        self.animation_level = "none"
        self.keymap: dict[str, str] = {}
        self.dialog_opened = asyncio.Event()
        self._make_main = make_main
        self._rings = settings.ui.bell
        self.window_title = ""
        self.after_first_paint: Callable[[], None] = lambda: None
        self.themes, self.faults = load_themes(folders.themes)
        for theme in self.themes.values():
            self.register_theme(theme)
        if settings.ui.theme not in self.themes:
            self.faults.append(f"There is no theme {settings.ui.theme}. There are: {', '.join(self.themes)}.")
        self.theme = settings.ui.theme if settings.ui.theme in self.themes else DEFAULT_THEME
        if settings.keys:
            from dagtui.ui.key_list import action_names, without_clashes

            keymap, faults = read_keymap(settings.keys, action_names())
            self.keymap = without_clashes(keymap)
            self.faults += faults

    def get_default_screen(self) -> "WatchScreen":
        self.main = self._make_main()
        return self.main

    def get_driver_class(self) -> type[Driver]:
        return TerminalDriver

    def get_line_filters(self) -> Sequence[LineFilter]:
        # Under NO_COLOR Textual would still paint greys.
        return [*super().get_line_filters(), *[_ASCII] * self.ascii, *[_NO_COLOR] * self.no_color]

    def refresh_css(self, animate: bool = True) -> None:
        """Setting the first theme would parse all the CSS for a screen that is not there yet."""
        if self.screen_stack:
            super().refresh_css(animate)
        else:
            self.stylesheet.set_variables(self.get_css_variables())

    def on_mount(self) -> None:
        self.set_keymap(self.keymap)

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.Paste) and not event.is_forwarded and self.screen_stack:
            # What is typed while the app starts would otherwise find no prompt, and be lost.
            await self.main._mounted_event.wait()
            field = self.focused
            if isinstance(event, events.Key) and ("+" in event.key or not self._takes_text(event)):
                event.key = latin_twin(event.key)
            if isinstance(field, Typed) and await self._type(field, event):
                return
        await super().on_event(event)

    def _takes_text(self, event: events.Key) -> bool:
        return self.focused is not None and self.focused.check_consume_key(event.key, event.character)

    async def _type(self, field: Typed, event: events.Key | events.Paste) -> bool:
        """Apply a key to a field before the next is read. False if nothing here is bound to it."""
        if isinstance(event, events.Paste):
            field.type_text(event.text)
        elif event.character and event.is_printable and not event.key.startswith(("ctrl+", "alt+")):
            field.type_text(event.character)
        else:
            active = self.screen.active_bindings.get(event.key)
            return active is not None and await self.run_action(active.binding.action, active.node)
        return True

    def _handle_exception(self, error: Exception) -> None:
        """Textual's own report of a crash prints every local variable, and one may hold a key."""
        cause = error.error if isinstance(error, WorkerFailed) else error
        logging.getLogger(__name__).error("The app crashed", exc_info=cause)
        report = displayable("".join(traceback.format_exception(cause)))
        super()._handle_exception(error)
        self._exit_renderables[:] = [Text(f"{report}\ndagtui crashed. `dagtui -c` opens what was saved.")]

    def label(self, binding: Binding) -> str:
        return self.spelled(key_label(binding, self.keymap))

    def spelled(self, key: str) -> str:
        """No one ASCII character says Enter."""
        return key.replace("⏎", "enter") if self.ascii else key

    def notify(
        self,
        message: str,
        *,
        title: str = "",
        severity: SeverityLevel = "information",
        timeout: float | None = None,
        markup: bool = False,
    ) -> None:
        """A notice is never markup, whoever sends it."""
        message, title = displayable(message), one_line(title)
        super().notify(message, title=title, severity=severity, timeout=timeout or 4, markup=False)

    def announce(self, state: str, *, ring: bool = False) -> None:
        """Put the run's state in the window title, and ring if it needs the user."""
        title = f"{one_line(state, 80)} - dagtui" if state else "dagtui"
        if title != self.window_title and self._driver is not None:
            self.window_title = title
            self._driver.write(f"\x1b]2;{title}\x07")
        if ring and self._rings:
            self.bell()

    async def action_approve(self) -> None:
        await self.main.answer_question()

    def action_interrupt(self) -> None:
        selected = getattr(self.focused, "selected_text", "") or self.screen.get_selected_text()
        if selected:
            self.main.copy(selected)
            self.screen.clear_selection()
        elif self.screen is self.main:
            self.main.interrupt()
        else:
            self.simulate_key("escape")

    async def action_quit(self) -> None:
        self.leave(0)

    def leave(self, status: int) -> None:
        """Cancel the run before the screen is taken down, so that nothing is spent meanwhile."""
        if self.return_code is None:
            if self.screen_stack:
                self.main.action_cancel()
            self.exit(return_code=status)
