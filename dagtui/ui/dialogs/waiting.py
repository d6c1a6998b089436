"""A dialog that is shown while slow work is done. Esc cancels the work."""

import asyncio
from collections.abc import Awaitable, Callable

from textual.app import ComposeResult
from textual.content import Content
from textual.widgets import Static

from dagtui.session.model_setup import Progress
from dagtui.ui.dialogs.dialog import Dialog

_BAR = 40


class WaitDialog(Dialog[None]):
    HINTS = (("esc", "stop"),)

    def __init__(self, title: str) -> None:
        super().__init__(title)
        self._status = Static("One moment…")
        self._progressed = asyncio.Event()

    def compose_box(self) -> ComposeResult:
        yield self._status

    def action_accept(self) -> None:
        """Ignore Enter, which should not cancel a download."""

    def _show(self, done: int, total: int | None) -> None:
        self._progressed.set()
        filled = min(_BAR, _BAR * done // total) if total else 0
        amount = f"  {done / 1e6:,.0f} of {total / 1e6:,.0f} MB" if total else f"  {done / 1e6:,.0f} MB"
        bar = Content.assemble(("━" * filled, "$text-primary"), ("─" * (_BAR - filled), "$border-blurred"))
        self._status.update(bar + amount)

    async def during(
        self, work: Callable[[Progress], Awaitable[object]], *, only_with_progress: bool = False
    ) -> bool:
        """Do the work, and raise what it raises. False if the user stopped it."""

        async def stand() -> None:
            if only_with_progress:
                await self._progressed.wait()
            await self.ask()

        working, standing = asyncio.ensure_future(work(self._show)), asyncio.ensure_future(stand())
        try:
            await asyncio.wait([working, standing], return_when=asyncio.FIRST_COMPLETED)
            if not working.done():
                return False
            working.result()
            return True
        finally:
            working.cancel()
            if self in self.app.screen_stack and self.app.return_code is None:
                self.finish(None)
                await standing
            standing.cancel()
