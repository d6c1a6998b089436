"""Which transport each deployment uses. A new transport is added here, and nowhere else."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future
from functools import cache

from dagtui.models.endpoint import Endpoint, Quirk
from dagtui.models.transport.choice import is_direct
from dagtui.models.transport.litellm.loading import start_loading_litellm
from dagtui.models.transport.protocol import Transport
from dagtui.settings.schema import Deployment
from dagtui.threads import begin

Loading = Future[Callable[[], Transport]]


class Transports:
    """The transports of one client. Each is imported in a thread, and made, when it is first needed."""

    def __init__(self) -> None:
        self._made: dict[Loading, Transport] = {}

    def preload(self, deployment: Deployment) -> None:
        """Start importing a deployment's transport in the background."""
        _start_loading(deployment)

    async def for_deployment(self, deployment: Deployment) -> Transport:
        return await self._when_loaded(_start_loading(deployment))

    async def for_endpoint(self, endpoint: Endpoint) -> Transport:
        """Give the transport for the next request. Only litellm speaks OpenAI's Responses API."""
        if Quirk.RESPONSES_API in endpoint.quirks:
            return await self._when_loaded(start_loading_litellm())
        return await self.for_deployment(endpoint.deployment)

    async def aclose(self) -> None:
        for transport in self._made.values():
            await transport.aclose()

    async def _when_loaded(self, loading: Loading) -> Transport:
        make_transport = loading.result() if loading.done() else await asyncio.wrap_future(loading)
        if loading not in self._made:
            self._made[loading] = make_transport()
        return self._made[loading]


def _start_loading(deployment: Deployment) -> Loading:
    return _start_loading_direct() if is_direct(deployment) else start_loading_litellm()


@cache
def _start_loading_direct() -> Loading:
    def load() -> Callable[[], Transport]:
        from dagtui.models.transport.direct.adapter import DirectTransport, set_up_direct

        set_up_direct()
        return DirectTransport

    return begin(load)
