"""The Textual app: it holds the main screen, and routes keys to it in the order in which they arrive."""

from collections.abc import Callable
from typing import ClassVar

from textual import events
from textual.binding import BindingType

from dagtui.settings.folders import Folders
from dagtui.settings.schema import Settings
from dagtui.ui.actions import ANYWHERE
from dagtui.ui.base_app import BaseApp
from dagtui.ui.keys import read_keymap, to_latin_key
from dagtui.ui.run_screen import RunScreen
from dagtui.ui.widgets.ordered_input import OrderedInput


class DagtuiApp(BaseApp):
    TITLE = "dagtui"
    # Textual reads no CSS of the default screen's own.
    CSS_PATH = ["app.tcss", "run_screen.tcss", "screens/conversation.tcss"]  # noqa: RUF012
    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [action.binding() for action in ANYWHERE]

    main: RunScreen

    def __init__(self, make_main: Callable[[], RunScreen], settings: Settings, folders: Folders) -> None:
        super().__init__(settings, folders)
        self._make_main = make_main
        if settings.keys:
            from dagtui.ui.key_list import action_names, without_clashes

            keymap, faults = read_keymap(settings.keys, action_names())
            self.keymap = without_clashes(keymap)
            self.faults += faults

    def get_default_screen(self) -> RunScreen:
        self.main = self._make_main()
        return self.main

    def on_mount(self) -> None:
        self.set_keymap(self.keymap)

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.Paste) and not event.is_forwarded and self.screen_stack:
            # What is typed while the app starts would otherwise find no prompt, and be lost.
            await self.main._mounted_event.wait()
            field = self.focused
            if isinstance(event, events.Key) and ("+" in event.key or not self._takes_text(event)):
                event.key = to_latin_key(event.key)
            if isinstance(field, OrderedInput) and await self._type(field, event):
                return
        await super().on_event(event)

    def _takes_text(self, event: events.Key) -> bool:
        return self.focused is not None and self.focused.check_consume_key(event.key, event.character)

    async def _type(self, field: OrderedInput, event: events.Key | events.Paste) -> bool:
        """Apply a key to a text field before the next key is read.

        Give False if the key is bound to nothing.
        """
        if isinstance(event, events.Paste):
            field.type_text(event.text)
        elif event.character and event.is_printable and not event.key.startswith(("ctrl+", "alt+")):
            field.type_text(event.character)
            self.main.echo()
        else:
            active = self.screen.active_bindings.get(event.key)
            return active is not None and await self.run_action(active.binding.action, active.node)
        return True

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
        if self.return_code is None and self.screen_stack:
            self.main.before_quitting()
        super().leave(status)
