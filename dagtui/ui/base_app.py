"""What every screen, pane and dialog may ask of the app: themes, key labels, notices and the window title."""

import asyncio
import logging
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress

import textual.screen
from rich.text import Text
from textual.app import App
from textual.binding import Binding
from textual.driver import Driver
from textual.filter import LineFilter, NoColor
from textual.notifications import SeverityLevel
from textual.worker import WorkerFailed

from dagtui.settings.folders import Folders
from dagtui.settings.schema import Settings
from dagtui.text import displayable, one_line
from dagtui.ui.appearance.ascii import AsciiFilter
from dagtui.ui.appearance.themes import DEFAULT_THEME, load_themes
from dagtui.ui.keys import key_label
from dagtui.ui.terminal.driver import TerminalDriver

# Textual paints at most once in this period, so a short one makes keys show sooner.
textual.screen.UPDATE_PERIOD = 1 / 240  # type: ignore[misc]

_ASCII, _NO_COLOR = AsciiFilter(), NoColor()
_DIALOG_WAIT = 2.0


class BaseApp(App[None]):
    """`faults` are problems with themes and keys, which the chat shows at launch.

    `editing` is true while the user's editor has the terminal. `farewell` is printed once the app has
    given the terminal back.
    """

    def __init__(self, settings: Settings, folders: Folders) -> None:
        self.ascii, self.editing = settings.ui.ascii, False
        super().__init__()
        self.folders = folders
        self.animation_level = "none"
        self._disable_tooltips = True  # No widget has one, and each screen would mount a widget for them.
        self.keymap: dict[str, str] = {}
        self.dialog_opened = asyncio.Event()
        self._rings = settings.ui.bell
        self.window_title = self.farewell = ""
        self.after_first_paint: Callable[[], None] = lambda: None
        self.themes, self.faults = load_themes(folders.themes)
        for theme in self.themes.values():
            self.register_theme(theme)
        if settings.ui.theme not in self.themes:
            self.faults.append(f"There is no theme {settings.ui.theme}. There are: {', '.join(self.themes)}.")
        self.theme = settings.ui.theme if settings.ui.theme in self.themes else DEFAULT_THEME

    def get_driver_class(self) -> type[Driver]:
        return TerminalDriver

    def get_line_filters(self) -> Sequence[LineFilter]:
        # Under NO_COLOR Textual would still paint greys.
        return [*super().get_line_filters(), *[_ASCII] * self.ascii, *[_NO_COLOR] * self.no_color]

    def refresh_css(self, animate: bool = True) -> None:
        """Wait until there is a screen. Setting the first theme would otherwise parse all the CSS."""
        if self.screen_stack:
            super().refresh_css(animate)
        else:
            self.stylesheet.set_variables(self.get_css_variables())

    def _handle_exception(self, error: Exception) -> None:
        """Replace Textual's crash report, which prints every local variable and so might print a key."""
        cause = error.error if isinstance(error, WorkerFailed) else error
        logging.getLogger(__name__).error("The app crashed", exc_info=cause)
        report = displayable("".join(traceback.format_exception(cause)))
        super()._handle_exception(error)
        self._exit_renderables[:] = [Text(f"{report}\ndagtui crashed. `dagtui -c` opens what was saved.")]

    async def until_a_dialog_opens(self, start: Callable[[], object]) -> None:
        """Start something, and hold later keys until its dialog opens, since they are meant for it."""
        self.dialog_opened.clear()
        start()
        with suppress(TimeoutError):
            await asyncio.wait_for(self.dialog_opened.wait(), _DIALOG_WAIT)

    def key_label(self, binding: Binding) -> str:
        return self.spelled(key_label(binding, self.keymap))

    def spelled(self, key: str) -> str:
        """In ASCII mode write Enter as a word, since no single character stands for it."""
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
        """Show a notification as plain text, even if the caller asks for markup."""
        message, title = displayable(message), one_line(title)
        super().notify(message, title=title, severity=severity, timeout=timeout or 4, markup=False)

    def set_window_state(self, state: str, *, ring: bool = False) -> None:
        """Put the run's state in the window title, and ring if it needs the user."""
        title = f"{one_line(state, 80)} - dagtui" if state else "dagtui"
        if title != self.window_title and self._driver is not None:
            self.window_title = title
            self._driver.write(f"\x1b]2;{title}\x07")
        if ring and self._rings:
            self.bell()

    def leave(self, status: int) -> None:
        """Quit with an exit status, unless the app is already quitting."""
        if self.return_code is None:
            self.exit(return_code=status)
