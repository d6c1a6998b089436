"""Roles, and the calls made to them. Light to import: litellm is loaded when it is first needed."""

import asyncio
from typing import TYPE_CHECKING

from msgspec.structs import replace

from dagtui.models.attempt import attempt
from dagtui.models.discovery import Chosen, discover
from dagtui.models.endpoint import Endpoint
from dagtui.models.errors import CutOff
from dagtui.models.faults import Passing, Unreachable
from dagtui.models.loading import begin_loading, library
from dagtui.models.local.download import Progress, download
from dagtui.models.local.server import BuiltInServer
from dagtui.models.patience import Line
from dagtui.models.protocol import (
    AccountError,
    ContextOverflow,
    FormRefused,
    Message,
    ModelError,
    ModelInfo,
    Request,
    Watcher,
)
from dagtui.models.providers import is_built_in
from dagtui.models.resolve import resolve
from dagtui.models.retries import Retries
from dagtui.models.sharing import Places
from dagtui.settings.folders import Folders
from dagtui.settings.schema import FAST, SMART, Deployment, Settings

if TYPE_CHECKING:
    from dagtui.models.library import Library


class LiteModels:
    """The real `Models`. `key` is used in place of any other, to try it out."""

    def __init__(self, settings: Settings, folders: Folders, *, key: str | None = None) -> None:
        self._roles = settings.models
        self._folders = folders
        self._key = key
        self._found: Chosen | None = None
        self._library: Library | None = None
        self._endpoints: dict[str, Endpoint] = {}
        self._resolving: dict[str, asyncio.Lock] = {}
        self._servers: dict[str, BuiltInServer] = {}
        self._lines: dict[str, Line] = {}
        self._places = Places()

    def configure(self, settings: Settings) -> None:
        """Take new settings, from the next call on."""
        if settings.models != self._roles:
            self._roles, self._found = settings.models, None

    async def warm_up(self) -> None:
        await self._loaded()

    async def aclose(self) -> None:
        for server in self._servers.values():
            await server.stop()
        if self._library:
            await self._library.aclose()

    async def choose(self) -> Chosen:
        """Say which models fill the two roles, without loading litellm. Raises `NoModel`."""
        if SMART not in self._roles and not self._found:
            self._found = await discover(self._folders)
        smart, fast = [(await self._deployments(role))[0].model for role in (SMART, FAST)]
        return Chosen(smart, fast, self._found.note if self._found else None)

    async def prepare(self, progress: Progress) -> None:
        """Download each built-in model that a role names, if it is not here yet."""
        for deployments in self._roles.values():
            for deployment in deployments:
                if is_built_in(deployment.model):
                    await download(deployment.model, self._folders, progress)

    async def describe(self, role: str) -> ModelInfo:
        endpoints = await self._endpoints_of(role)
        return ModelInfo(endpoints[0].name, min(endpoint.window for endpoint in endpoints))

    async def complete(self, request: Request, watcher: Watcher) -> Message:
        role, tried = request.role, {request.role}
        while True:
            try:
                return await self._ask(role, request, watcher)
            except (AccountError, ContextOverflow, FormRefused, CutOff):
                raise
            except ModelError as error:
                fallbacks = (deployment.fallback for deployment in await self._deployments(role))
                if not (fallback := next((name for name in fallbacks if name and name not in tried), None)):
                    raise
                brief = error.brief if isinstance(error, Passing) else "The call failed"
                watcher.retrying(f"{brief}; falling back to {fallback}", 0)
                tried.add(role := fallback)

    async def _ask(self, role: str, request: Request, watcher: Watcher) -> Message:
        endpoints, retries, litellm = (
            await self._endpoints_of(role),
            Retries(request.form),
            await self._loaded(),
        )
        while True:
            async with self._places.take(endpoints, watcher) as endpoint:
                if server := self._servers.get(_identity(endpoint.deployment)):  # it may have died
                    endpoint.api_base = await server.start()
                line = self._lines.setdefault(endpoint.api_base or "", Line(own=bool(endpoint.api_base)))
                try:
                    reply = await attempt(request, endpoint, line, litellm, watcher)
                except ModelError as fault:
                    if isinstance(fault, Passing):
                        self._places.rest(endpoint, fault.wait)
                    elsewhere = bool(self._places.healthy(endpoints))
                    if not (retry := retries.after(fault, endpoint.label, elsewhere=elsewhere)):
                        if isinstance(fault, AccountError | Unreachable):
                            # By the next run there may be a new key, or a server that can tell its window.
                            self._endpoints.pop(_identity(endpoint.deployment), None)
                        raise
                else:
                    self._places.revive(endpoint)
                    return reply
            watcher.retrying(retry.reason, retry.delay)
            await asyncio.sleep(retry.delay)

    async def _deployments(self, role: str) -> tuple[Deployment, ...]:
        if role in self._roles:
            return self._roles[role]
        if role == FAST and SMART in self._roles:
            return self._roles[SMART]
        if role in (SMART, FAST):
            found = self._found = self._found or await discover(self._folders)
            return (Deployment(model=found.smart if role == SMART else found.fast),)
        # A model that is named outright is the one in the settings, address and all, if it is there.
        named = (one for deployments in self._roles.values() for one in deployments if one.model == role)
        return (next(named, Deployment(model=role)),)

    async def _endpoints_of(self, role: str) -> list[Endpoint]:
        return [await self._endpoint(deployment) for deployment in await self._deployments(role)]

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

    async def _loaded(self) -> "Library":
        kind = await library()
        self._library = self._library or kind()
        return self._library


def _identity(deployment: Deployment) -> str:
    """Give a key under which roles that name the same deployment share its places and its server."""
    return repr(replace(deployment, fallback=None))
