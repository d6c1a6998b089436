"""Roles, and the calls made to them. Light to import: litellm is loaded when it is first needed."""

import asyncio
import time
from typing import TYPE_CHECKING

from msgspec.structs import replace

from dagtui.messages import Message
from dagtui.models.endpoint import Endpoint
from dagtui.models.errors import CutOff
from dagtui.models.local.download import Progress, download
from dagtui.models.local.server import BuiltInServer
from dagtui.models.protocol import (
    AccountError,
    ContextOverflow,
    FormRefused,
    ModelError,
    ModelInfo,
    Request,
    Watcher,
)
from dagtui.models.providers import is_built_in
from dagtui.models.routing.attempt import attempt
from dagtui.models.routing.faults import ModelNotFound, TransientError, Unreachable
from dagtui.models.routing.load_balancer import LoadBalancer
from dagtui.models.routing.retries import Retries
from dagtui.models.routing.timeouts import StallMonitor
from dagtui.models.setup.discovery import ChosenModels, discover
from dagtui.models.setup.resolve import resolve
from dagtui.models.transport.litellm.loading import begin_loading, library
from dagtui.settings.folders import Folders
from dagtui.settings.schema import FAST, SMART, Deployment, Settings

if TYPE_CHECKING:
    from dagtui.models.transport.litellm.adapter import LitellmTransport

_DOWN_SECONDS = 60.0


class ModelClient:
    """The real `Models`. `key` is used in place of any other, to try it out."""

    def __init__(self, settings: Settings, folders: Folders, *, key: str | None = None) -> None:
        self._settings = settings
        self._folders = folders
        self._key = key
        self._found: ChosenModels | None = None
        self._library: LitellmTransport | None = None
        self._endpoints: dict[str, Endpoint] = {}
        self._resolving: dict[str, asyncio.Lock] = {}
        self._servers: dict[str, BuiltInServer] = {}
        self._lines: dict[str, StallMonitor] = {}
        self._balancer = LoadBalancer()
        self._given_up: dict[str, float] = {}

    def configure(self, settings: Settings) -> None:
        """Take new settings, from the next call on."""
        if (settings.models, settings.api_base) != (self._settings.models, self._settings.api_base):
            self._found = None
        self._settings = settings

    async def warm_up(self) -> None:
        """Load litellm, in a thread. Nothing is sent to a model, and the built-in one is not started."""
        await self._loaded()

    async def aclose(self) -> None:
        for server in self._servers.values():
            await server.stop()
        if self._library:
            await self._library.aclose()

    async def choose(self) -> ChosenModels:
        """Say which models fill the two roles, without loading litellm. Raises `NoModel`."""
        smart, fast = [(await self.deployments(role))[0].model for role in (SMART, FAST)]
        return ChosenModels(smart, fast, self._found.note if self._found else None)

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

    async def require(self, role: str) -> None:
        await self.deployments(role)

    async def describe(self, role: str) -> ModelInfo:
        endpoints = await self._endpoints_of(role)
        narrowest = min(endpoints, key=lambda endpoint: endpoint.window)
        return ModelInfo(endpoints[0].name, narrowest.window, assumed=not narrowest.known_window)

    async def complete(self, request: Request, watcher: Watcher) -> Message:
        role, tried = request.role, {request.role}
        while True:
            fallbacks = (deployment.fallback for deployment in await self.deployments(role))
            fallback = next((name for name in fallbacks if name and name not in tried), None)
            # While a role is down, each call gives it one try and does not sit through the backoff again.
            down = time.monotonic() < self._given_up.get(role, 0)
            try:
                reply = await self._ask(
                    role, request, Retries(request.form, hurry=down and bool(fallback)), watcher
                )
            except (AccountError, ContextOverflow, FormRefused, CutOff):
                raise
            except ModelError as error:
                if not fallback:
                    raise
                if isinstance(error, TransientError):
                    self._given_up[role] = time.monotonic() + _DOWN_SECONDS
                brief = error.brief if isinstance(error, TransientError) else "The call failed"
                watcher.retrying(f"{brief}; falling back to {fallback}", 0)
                tried.add(role := fallback)
            else:
                self._given_up.pop(role, None)
                return reply

    async def _ask(self, role: str, request: Request, retries: Retries, watcher: Watcher) -> Message:
        endpoints, litellm = await self._endpoints_of(role), await self._loaded()
        while True:
            async with self._balancer.take(endpoints, watcher) as endpoint:
                if server := self._servers.get(_identity(endpoint.deployment)):  # it may have died
                    endpoint.api_base = await server.start()
                line = self._lines.setdefault(
                    endpoint.api_base or "", StallMonitor(own=bool(endpoint.api_base))
                )
                try:
                    reply = await attempt(request, endpoint, line, litellm, watcher)
                except ModelError as fault:
                    if isinstance(fault, TransientError | ModelNotFound):
                        self._balancer.rest(
                            endpoint, fault.wait if isinstance(fault, TransientError) else None
                        )
                    elsewhere = any(other is not endpoint for other in self._balancer.healthy(endpoints))
                    if not (retry := retries.after(fault, endpoint.label, elsewhere=elsewhere)):
                        if isinstance(fault, AccountError | Unreachable):
                            # By the next run there may be a new key, or a server that can tell its window.
                            self._endpoints.pop(_identity(endpoint.deployment), None)
                        raise
                else:
                    self._balancer.revive(endpoint)
                    return reply
            watcher.retrying(retry.reason, retry.delay)
            await asyncio.sleep(retry.delay)

    def found(self) -> dict[str, tuple[Deployment, ...]]:
        names = {SMART: self._found.smart, FAST: self._found.fast} if self._found else {}
        return {role: (Deployment(model=n, api_base=self._settings.api_base),) for role, n in names.items()}

    async def deployments(self, role: str) -> tuple[Deployment, ...]:
        """Give what fills a role, finding a model if none is set. Raises `NoModel`."""
        roles, api_base = self._settings.models, self._settings.api_base
        if role in roles:
            return roles[role]
        if role == FAST and SMART in roles:
            return roles[SMART]
        if role in (SMART, FAST):
            self._found = self._found or await discover(self._folders, api_base)
            return self.found()[role]
        # A model that is named outright is the one in the settings, address and all, if it is there.
        named = (one for deployments in roles.values() for one in deployments if one.model == role)
        return (next(named, Deployment(model=role)),)

    async def _endpoints_of(self, role: str) -> list[Endpoint]:
        deployments = await self.deployments(role)
        ready = [self._endpoints.get(_identity(deployment)) for deployment in deployments]
        if all(ready):
            return list(filter(None, ready))
        return await asyncio.gather(*map(self._endpoint, deployments))  # a dead server's probe takes seconds

    async def _endpoint(self, deployment: Deployment) -> Endpoint:
        identity = _identity(deployment)
        async with self._resolving.setdefault(identity, asyncio.Lock()):
            if identity not in self._endpoints:
                self._endpoints[identity] = await self._resolve(deployment, identity)
        return self._endpoints[identity]

    async def _resolve(self, deployment: Deployment, identity: str) -> Endpoint:
        if not is_built_in(deployment.model):
            return await resolve(deployment, self._folders, await self._loaded(), self._key)
        server = self._servers.setdefault(identity, BuiltInServer(deployment, self._folders))
        begin_loading()  # beside the model, which takes longer
        return await server.endpoint()

    async def _loaded(self) -> "LitellmTransport":
        kind = await library()
        self._library = self._library or kind()
        return self._library


def _identity(deployment: Deployment) -> str:
    """Give a key under which roles that name the same deployment share its places and its server."""
    return repr(replace(deployment, fallback=None))
