"""Resolving each deployment once, and keeping the built-in model's server running for those that need it."""

import asyncio
from collections.abc import Sequence

from msgspec.structs import replace

from dagtui.models.endpoint import Endpoint
from dagtui.models.local.server import BuiltInServer
from dagtui.models.providers import is_built_in
from dagtui.models.setup.resolve import resolve, resolve_built_in
from dagtui.models.transport.registry import Transports
from dagtui.settings.folders import Folders
from dagtui.settings.schema import Deployment


class EndpointCache:
    def __init__(self, folders: Folders, transports: Transports, key: str | None) -> None:
        self._folders = folders
        self._transports = transports
        self._key = key
        self._endpoints: dict[str, Endpoint] = {}
        self._locks: dict[str, asyncio.Lock] = {}
        self._servers: dict[str, BuiltInServer] = {}

    async def get(self, deployments: Sequence[Deployment]) -> list[Endpoint]:
        cached = [self._endpoints.get(_identity(deployment)) for deployment in deployments]
        if all(cached):
            return list(filter(None, cached))
        # They are resolved side by side, because asking a dead server takes seconds.
        return await asyncio.gather(*map(self._get_one, deployments))

    def forget(self, endpoint: Endpoint) -> None:
        """Have the endpoint's deployment resolved afresh when it is next used."""
        self._endpoints.pop(_identity(endpoint.deployment), None)

    async def keep_running(self, endpoint: Endpoint) -> None:
        """Start the built-in model's server again if it has died. It then has a new address."""
        if server := self._servers.get(_identity(endpoint.deployment)):
            endpoint.api_base = await server.start()

    async def aclose(self) -> None:
        for server in self._servers.values():
            await server.stop()

    async def _get_one(self, deployment: Deployment) -> Endpoint:
        identity = _identity(deployment)
        async with self._locks.setdefault(identity, asyncio.Lock()):
            if identity not in self._endpoints:
                self._endpoints[identity] = await self._resolve(deployment, identity)
        return self._endpoints[identity]

    async def _resolve(self, deployment: Deployment, identity: str) -> Endpoint:
        if not is_built_in(deployment.model):
            transport = await self._transports.for_deployment(deployment)
            return await resolve(deployment, self._folders, transport, self._key)
        server = self._servers.setdefault(identity, BuiltInServer(deployment, self._folders))
        self._transports.preload(deployment)  # It loads while the model does, which takes longer.
        return await resolve_built_in(deployment, server)


def _identity(deployment: Deployment) -> str:
    """Give a key under which roles that name the same deployment share its slots and its server."""
    return repr(replace(deployment, fallback=None))
