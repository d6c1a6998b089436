"""The real `Models`: it takes a call to a role, and tries that role's deployments and then its fallback."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial

from msgspec.structs import replace

from dagtui.messages import Message
from dagtui.models.endpoint import Endpoint
from dagtui.models.errors import CutOff, EmptyReply
from dagtui.models.local.download import Progress, download
from dagtui.models.protocol import (
    AccountError,
    ContextOverflow,
    FormRefused,
    ModelError,
    ModelInfo,
    NoModel,
    Request,
    Watcher,
)
from dagtui.models.providers import is_built_in
from dagtui.models.routing.attempt import attempt
from dagtui.models.routing.faults import ModelNotFound, Throttled, TransientError, Unreachable
from dagtui.models.routing.load_balancer import LoadBalancer
from dagtui.models.routing.retries import BRIEF_WAIT, LONGEST_WAIT, Retries, Retry
from dagtui.models.routing.throttle import Throttle
from dagtui.models.routing.timeouts import StallMonitor
from dagtui.models.setup.discovery import ChosenModels, discover
from dagtui.models.setup.endpoint_cache import EndpointCache
from dagtui.models.transport.registry import Transports
from dagtui.settings.folders import Folders
from dagtui.settings.schema import FAST, SMART, Deployment, Settings

_DOWN_SECONDS = 60.0  # how long a role counts as down after its retries were spent


class ModelClient:
    """It is quick to import and to make.

    Given a `key`, it uses that in place of any other, to try it out. `patience` is for how many seconds a
    call waits for a server that has too many requests.
    """

    def __init__(
        self, settings: Settings, folders: Folders, *, key: str | None = None, patience: float = LONGEST_WAIT
    ) -> None:
        self._patience = patience
        self._settings = settings
        self._folders = folders
        self._discovered: ChosenModels | None = None
        self._transports = Transports()
        self._endpoints = EndpointCache(folders, self._transports, key)
        self._balancer = LoadBalancer()
        self._throttles: defaultdict[Endpoint, Throttle] = defaultdict(Throttle)
        self._monitors: dict[str | None, StallMonitor] = {}
        self._down_until: dict[str, float] = {}

    def configure(self, settings: Settings) -> None:
        """Use these settings from the next call on."""
        if (settings.models, settings.api_base) != (self._settings.models, self._settings.api_base):
            self._discovered = None
        self._settings = settings

    async def warm_up(self) -> None:
        """Do the slow imports in a thread. No model is called, and the built-in one is not started."""
        with suppress(NoModel):
            for role in self._settings.roles:
                for deployment in await self.deployments(role):
                    await self._transports.for_deployment(deployment)

    async def aclose(self) -> None:
        await self._endpoints.aclose()
        await self._transports.aclose()

    async def choose(self) -> ChosenModels:
        """Say which models fill the two roles, without loading a transport. Raises `NoModel`."""
        smart, fast = [(await self.deployments(role))[0].model for role in (SMART, FAST)]
        return ChosenModels(smart, fast, self._discovered.note if self._discovered else None)

    async def prepare(self, progress: Progress) -> None:
        """Download each built-in model that the settings name, if it is not here yet."""
        roles = self._settings.models
        deployments = [one for role in roles.values() for one in role]
        roles_or_models = [one.fallback for one in deployments]
        roles_or_models += [agent.model for agent in self._settings.agents.values()]
        named = [name for name in roles_or_models if name not in roles]
        for name in dict.fromkeys([*(one.model for one in deployments), *named]):
            if name and is_built_in(name):
                await download(name, self._folders, progress)

    def found(self) -> dict[str, tuple[Deployment, ...]]:
        names = {SMART: self._discovered.smart, FAST: self._discovered.fast} if self._discovered else {}
        return {role: (Deployment(model=n, api_base=self._settings.api_base),) for role, n in names.items()}

    async def deployments(self, role: str) -> tuple[Deployment, ...]:
        """Give the deployments that fill a role, looking for a model if none is set. Raises `NoModel`."""
        roles, api_base = self._settings.models, self._settings.api_base
        if role in roles:
            return roles[role]
        if role == FAST and SMART in roles:
            return roles[SMART]
        if role in (SMART, FAST):
            self._discovered = self._discovered or await discover(self._folders, api_base)
            return self.found()[role]
        # This is a model's name. If the settings have that model, its address and key apply here too.
        named = (one for deployments in roles.values() for one in deployments if one.model == role)
        return (next(named, Deployment(model=role)),)

    async def require(self, role: str) -> None:
        await self.deployments(role)

    async def describe(self, role: str) -> ModelInfo:
        endpoints = await self._endpoints_of(role)
        narrowest = min(endpoints, key=lambda endpoint: endpoint.window)
        # A call may go to any of the deployments, so the role can do only what all of them can.
        return ModelInfo(
            endpoints[0].name,
            narrowest.window,
            assumed=not narrowest.known_window,
            profile="small" if any(endpoint.profile == "small" for endpoint in endpoints) else "full",
            sees_images=all(endpoint.sees_images for endpoint in endpoints),
        )

    async def complete(self, request: Request, watcher: Watcher) -> Message:
        if request.tools_allowed or not request.tools:
            return await self._ask_with_fallbacks(request, watcher)
        # The first try keeps the tools, for the sake of the cache. Some models call one even so.
        with suppress(EmptyReply):
            reply = await self._ask_with_fallbacks(request, watcher)
            if not reply.tool_calls:
                return reply
        watcher.retrying("The model did not answer in text; asking again without tools", 0)
        return await self._ask_with_fallbacks(replace(request, tools=()), watcher)

    async def _ask_with_fallbacks(self, request: Request, watcher: Watcher) -> Message:
        role, tried = request.role, {request.role}
        while True:
            fallbacks = (deployment.fallback for deployment in await self.deployments(role))
            fallback = next((name for name in fallbacks if name and name not in tried), None)
            # While a role is down, each call tries it once and then falls back, without the backoff.
            down = time.monotonic() < self._down_until.get(role, 0)
            retries = Retries(request.form, (0 if down else BRIEF_WAIT) if fallback else self._patience)
            try:
                reply = await self._ask_role(role, request, retries, watcher)
            except (AccountError, ContextOverflow, FormRefused, CutOff):
                raise
            except ModelError as error:
                if not fallback:
                    raise
                if isinstance(error, TransientError):
                    self._down_until[role] = time.monotonic() + _DOWN_SECONDS
                brief = error.brief if isinstance(error, TransientError) else "The call failed"
                watcher.retrying(f"{brief}; falling back to {fallback}", 0)
                tried.add(role := fallback)
            else:
                self._down_until.pop(role, None)
                return reply

    async def _ask_role(self, role: str, request: Request, retries: Retries, watcher: Watcher) -> Message:
        """Send the request to the role's deployments until one answers or `retries` gives up."""
        endpoints, told = await self._endpoints_of(role), ""
        while True:
            async with self._balancer.slot(endpoints, watcher) as endpoint:
                throttle = self._throttles[endpoint]
                if retries.patience and not throttle.is_open():
                    if throttle.reason != told and (pause := throttle.pause_left(retries.patience)):
                        watcher.retrying(throttle.reason, pause)
                    with _queued(watcher):
                        await throttle.wait_for_turn(retries.patience)
                try:
                    return await self._send(request, endpoint, watcher)
                except ModelError as fault:
                    if not (retry := self._after_failure(fault, endpoint, endpoints, retries)):
                        raise
                    throttled, told = isinstance(fault, Throttled), retry.reason
            watcher.retrying(retry.reason, retry.delay)
            with _queued(watcher) if throttled else nullcontext():
                await asyncio.sleep(retry.delay)

    async def _send(self, request: Request, endpoint: Endpoint, watcher: Watcher) -> Message:
        throttle = self._throttles[endpoint]
        with throttle.sending() as ticket:
            await self._endpoints.keep_running(endpoint)
            transport = await self._transports.for_endpoint(endpoint)
            monitor, on_output = self._monitor(endpoint), partial(throttle.accepted, ticket)
            try:
                reply = await attempt(request, endpoint, monitor, transport, watcher, on_output)
            except Throttled as fault:
                throttle.refused(ticket, fault.brief, fault.wait)
                raise
        self._balancer.mark_healthy(endpoint)
        return reply

    def _after_failure(
        self, fault: ModelError, endpoint: Endpoint, endpoints: list[Endpoint], retries: Retries
    ) -> Retry | None:
        if isinstance(fault, TransientError | ModelNotFound):
            self._balancer.cool_down(endpoint, fault.wait if isinstance(fault, TransientError) else None)
        elsewhere = any(other is not endpoint for other in self._balancer.healthy(endpoints))
        refusing_since = self._throttles[endpoint].refusing_since
        retry = retries.after(fault, endpoint.label, elsewhere=elsewhere, refusing_since=refusing_since)
        if not retry and isinstance(fault, AccountError | Unreachable):
            # By the next run there may be a new key, or a server that can tell its window.
            self._endpoints.forget(endpoint)
        return retry

    async def _endpoints_of(self, role: str) -> list[Endpoint]:
        return await self._endpoints.get(await self.deployments(role))

    def _monitor(self, endpoint: Endpoint) -> StallMonitor:
        """Give the monitor of the endpoint's server, which all the models at that address share."""
        address = endpoint.api_base
        return self._monitors.setdefault(address, StallMonitor(self_hosted=bool(address)))


@contextmanager
def _queued(watcher: Watcher) -> Iterator[None]:
    """Mark a wait that is the server's doing, so that it does not count towards a step's timeout."""
    watcher.queued(True)
    try:
        yield
    finally:
        watcher.queued(False)
