"""Someone at the app, in process: they press keys, read the screen, and wait for a state, never a time."""

import asyncio
import itertools
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager

from textual import events
from textual.keys import _character_to_key, key_to_character

from dagtui.session.settings_sources import SettingsSources
from dagtui.settings.folders import Folders
from dagtui.ui.app import DagtuiApp
from dagtui.ui.screens.conversation import ConversationScreen
from tests.support.scripted import make_session

WIDE, SMALL = (120, 34), (80, 24)
_PATIENCE = 60
_GLANCE = 0.002


class Clock:
    """Time that moves only when it is told to."""

    def __init__(self):
        self.now = 1_800_000_000.0

    def __call__(self):
        return self.now


class _Threads(ThreadPoolExecutor):
    """Knows whether any of the app's work is still in a thread."""

    def __init__(self):
        super().__init__()
        self.jobs = []

    def submit(self, *arguments):
        self.jobs = [job for job in self.jobs if not job.done()] + [super().submit(*arguments)]
        return self.jobs[-1]

    @property
    def busy(self):
        return not all(job.done() for job in self.jobs)


def _is_idle(node):
    queue = node._message_queue
    return queue.empty() and bool(queue.ready_event._waiters) and not node._next_callbacks


class User:
    def __init__(self, app, session=None):
        self.app, self.session = app, session
        self.pilot = None
        self._threads = _Threads()

    @classmethod
    def of(cls, workspace, home, models, *, settings=None, conversation=None, clock=None, **opening):
        """Make the app as the command does, but with a clock and ids that are the same every time."""
        folders, clock = Folders.at(home), clock or Clock()
        session = make_session(workspace, models, home=home, clock=clock, conversation=conversation or "-")
        ids = (f"{number:02}c0ffee0000" for number in itertools.count(2 * len(session.history.search()) + 1))
        session._new_id = lambda: next(ids)
        session.conversation = conversation or next(ids)
        session.sources = SettingsSources(workspace, folders, settings or {}, opening.pop("trusted", False))
        session.configure(session.sources.load())
        screen = lambda: ConversationScreen(session, clock=clock, **opening)  # noqa: E731
        return cls(DagtuiApp(screen, session.settings, folders), session)

    @asynccontextmanager
    async def at_screen(self, size=WIDE):
        try:
            async with self.app.run_test(size=size, notifications=True) as pilot:
                await self.sit_down(pilot)
                yield self
        finally:
            await self.leave()

    async def sit_down(self, pilot):
        self.pilot = pilot
        asyncio.get_running_loop().set_default_executor(self._threads)
        if self.session:
            await self.until(self.main.controller.opened.is_set)
        await self.settle()

    async def leave(self):
        if self.session:
            await self.session.aclose()

    @property
    def main(self):
        return self.app.main

    @property
    def run(self):
        return self.main.run

    @property
    def models(self):
        return self.session.models

    @property
    def typed(self):
        return self.main.prompt.message

    @property
    def screen(self):
        """The text of the topmost screen."""
        return "\n".join(strip.text.rstrip() for strip in self.app.screen._compositor.render_strips())

    @property
    def chat(self):
        """What the chat has drawn, with no regard to where its lines wrap."""
        return " ".join(self.main.chat.text.split())

    def burst(self, *keys):
        """Send keys with no pause between them, as an input method or a slow link does."""
        for key in keys:
            name = _character_to_key(key) if len(key) == 1 and not key.isalnum() else key
            self.app.post_message(events.Key(name, key if len(key) == 1 else key_to_character(key)))

    async def press(self, *keys):
        self.burst(*keys)
        await self.settle()

    async def paste(self, text):
        self.app.post_message(events.Paste(text))
        await self.settle()

    async def send(self, text):
        self.app.post_message(events.Paste(text))
        await self.press("enter")

    async def ask(self, goal):
        """Send a goal, and wait for its run to end."""
        before = self.run
        await self.send(goal)
        await self.until(lambda: self.run is not before and not self.session.running)

    async def choose(self, action):
        """Run an action from the palette."""
        await self.press("ctrl+p")
        await self.send(action)

    async def click(self, text):
        row, line = next((row, line) for row, line in enumerate(self.screen.split("\n")) if text in line)
        await self.pilot.click(offset=(line.index(text), row))
        await self.settle()

    async def resize(self, width, height):
        await self.pilot.resize_terminal(width, height)
        await self.settle()

    async def see(self, text):
        await self.until(lambda: text in self.screen or text in self.chat)

    async def until(self, happened):
        await self._wait(happened)
        await self.settle()

    async def settle(self):
        """Wait until no thread is at work, no message is queued, and all that has happened is painted."""
        calm = 0

        def is_calm():
            nonlocal calm
            calm = 0 if self._busy() else calm + 1
            return calm > 2 or self.app.return_code is not None

        await self._wait(is_calm)

    def _busy(self):
        app, top = self.app, self.app.screen_stack[-1:]
        if self.main.stale and top:
            self.main.paint()
        nodes = [app, *(node for screen in top for node in screen.walk_children(with_self=True))]
        unpainted = any(
            s._layout_required or s._repaint_required or s._dirty_widgets or s._callbacks for s in top
        )
        unheard = not all(map(_is_idle, nodes))
        # An undo or a landing works in a thread of its own, which is not the pool's.
        working = self._threads.busy or (self.session and self.session._changing_stored_run.locked())
        return working or app._resize_timer or app.animator._animations or unpainted or unheard

    async def _wait(self, happened):
        try:
            async with asyncio.timeout(_PATIENCE):
                while not happened():
                    if self.app._exception:
                        raise self.app._exception
                    await asyncio.sleep(_GLANCE)
        except TimeoutError:
            raise AssertionError(f"It never happened. The screen:\n{self.screen}") from None
