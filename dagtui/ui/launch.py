"""Running the app in a terminal, from start to exit status."""

import asyncio
import gc
import signal
import sys
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from dagtui.events import Event
from dagtui.plan.model import Plan
from dagtui.posix import CANCELLING_SIGNALS
from dagtui.settings.folders import Folders
from dagtui.settings.schema import Settings

if TYPE_CHECKING:
    from dagtui.session.session import Session
    from dagtui.ui.app import DagtuiApp


def run_app(
    session: "Session",
    *,
    goal: str | None = None,
    plan: Plan | None = None,
    options: Mapping[str, Any] | None = None,
) -> int:
    """Run the app, close the session, and give the exit status: 128 + the signal, if one ended the app."""
    gc.disable()  # What is made before the first paint lives on, so collecting until then only costs time.
    from dagtui.ui.app import DagtuiApp
    from dagtui.ui.screens.conversation import ConversationScreen

    def make_screen() -> ConversationScreen:
        return ConversationScreen(session, goal=goal, plan=plan, options=options)

    return _run(DagtuiApp(make_screen, session.settings, session.sources.folders), session.aclose)


def run_replay(
    events: Sequence[Event], settings: Settings, folders: Folders, *, label: str, waits: Sequence[float] = ()
) -> int:
    from dagtui.ui.app import DagtuiApp
    from dagtui.ui.screens.replay import ReplayScreen

    return _run(DagtuiApp(lambda: ReplayScreen(events, label, waits=waits), settings, folders))


def _run(app: "DagtuiApp", close: Callable[[], Awaitable[None]] | None = None) -> int:
    def on_signal(number: int) -> None:
        # While an editor has the terminal, Ctrl+C is meant for it.
        if not (app.editing and number == signal.SIGINT):
            app.leave(128 + number)

    def collect_garbage_again() -> None:
        gc.freeze()
        gc.set_threshold(700)  # This is Python 3.11's own, which keeps each pause short.
        gc.enable()

    async def main() -> int:
        app.after_first_paint = collect_garbage_again
        for number in CANCELLING_SIGNALS:
            asyncio.get_running_loop().add_signal_handler(number, on_signal, number)
        try:
            await app.run_async()
        finally:
            if close:
                await close()
        if app.farewell:
            with suppress(OSError):  # The terminal may be what went away.
                print(app.farewell, file=sys.stderr)
        return app.return_code or 0

    # Not asyncio.run, which would wait for threads that are only warming up.
    return asyncio.new_event_loop().run_until_complete(main())
