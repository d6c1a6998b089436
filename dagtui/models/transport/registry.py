"""Which transport each deployment uses. A new transport is added here, and nowhere else."""

from dagtui.models.transport.litellm.loading import load_litellm, start_loading_litellm
from dagtui.models.transport.protocol import Transport
from dagtui.settings.schema import Deployment


class Transports:
    """The transports of one client. Each is imported and made when it is first needed."""

    def __init__(self) -> None:
        self._litellm: Transport | None = None

    def preload(self, deployment: Deployment) -> None:
        """Start importing a deployment's transport in the background."""
        start_loading_litellm()

    async def for_deployment(self, deployment: Deployment) -> Transport:
        return await self._through_litellm()

    async def warm_up(self) -> None:
        """Import what is slow to import, so that the first request does not wait for it."""
        await self._through_litellm()

    async def aclose(self) -> None:
        if self._litellm:
            await self._litellm.aclose()

    async def _through_litellm(self) -> Transport:
        make_transport = await load_litellm()
        self._litellm = self._litellm or make_transport()
        return self._litellm
