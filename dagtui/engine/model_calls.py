"""Every model call of a run passes through here, where a pause holds it and a spent budget stops it."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from dagtui.engine.budget import budget_warning, require_budget
from dagtui.engine.journal import Journal
from dagtui.engine.prompts.profiles import PROFILES, Profile
from dagtui.events import Retrying, Spent, Usage, Warned
from dagtui.messages import Message
from dagtui.models.protocol import ContextOverflow, Deployed, ModelInfo, Models, Request, Watcher
from dagtui.models.tokens import estimate_request
from dagtui.settings.schema import RunSettings

T = TypeVar("T")
OVERFLOW_RETRIES = 3


class ModelCalls:
    """Wraps the session's `Models` for one run. It refuses a request too long for the model's window."""

    def __init__(self, models: Models, journal: Journal, limits: RunSettings) -> None:
        self._models = models
        self._journal = journal
        self._limits = limits
        self._unpaused = asyncio.Event()
        self._unpaused.set()

    def pause(self, paused: bool) -> None:
        (self._unpaused.clear if paused else self._unpaused.set)()

    async def require(self, role: str) -> None:
        await self._models.require(role)

    async def describe(self, role: str) -> ModelInfo:
        return await self._models.describe(role)

    async def identity(self, role: str) -> object:
        """Give what decides a role's replies, without loading its model if that can be avoided."""
        if not isinstance(self._models, Deployed):
            return (await self.describe(role)).name
        return [
            (one.model, one.api_base, one.params, one.fallback, one.profile, one.context_window, one.vision)
            for one in await self._models.deployments(role)
        ]

    async def profile(self, role: str) -> Profile:
        return PROFILES[(await self.describe(role)).profile]

    async def budget(self, role: str) -> int:
        """Give the tokens that a request may take. The last quarter of the window is the reply's."""
        return (await self.describe(role)).context_window * 3 // 4

    async def complete(self, request: Request, watcher: Watcher) -> Message:
        model = await self.describe(request.role)
        while not self._unpaused.is_set():
            watcher.queued(True)
            await self._unpaused.wait()
            watcher.queued(False)
        require_budget(self._journal.state, self._limits)
        if (size := estimate_request(request)) >= model.context_window:
            raise ContextOverflow(
                f"The request needs about {size:,} tokens, "
                f"and the context window of {model.name} is {model.context_window:,}.",
                "Shorten it, or put the long text in a file and name the file. "
                "If the model takes more, set its context_window.",
            )
        reply = await self._models.complete(request, watcher)
        if warning := budget_warning(self._journal.state, self._limits):
            self._journal.emit(Warned(*warning))
        return reply

    async def within_window(self, role: str, call: Callable[[int], Awaitable[T]]) -> T:
        """Make a call with its role's budget, and again with less if the server finds it too long."""
        budget = await self.budget(role)
        for _ in range(OVERFLOW_RETRIES):
            try:
                return await call(budget)
            except ContextOverflow:
                budget = min(budget // 2, await self.budget(role))
        return await call(budget)


class Reporter(Watcher):
    """Turns a call's retries and its price into events."""

    def __init__(
        self, journal: Journal, round_number: int, call: str, role: str, step: str | None = None
    ) -> None:
        self._journal = journal
        self._round = round_number
        self._call = call
        self._role = role
        self._step = step

    def retrying(self, reason: str, delay: float) -> None:
        self._journal.emit(Retrying(self._round, self._call, self._step, reason, delay))

    def image_left_out(self, text: str) -> None:
        self._journal.emit(Warned("IMAGE_LEFT_OUT", text))

    def spent(self, model: str, usage: Usage) -> None:
        self._journal.emit(Spent(self._round, self._call, self._step, self._role, model, usage))
