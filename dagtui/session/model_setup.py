"""Setting up a model: finding one, trying a key or a name, downloading, and remembering the choice."""

import asyncio
from typing import Any

from msgspec import convert
from msgspec.structs import asdict

from dagtui.errors import DagtuiError
from dagtui.models.checks import check_key, check_models
from dagtui.models.client import ModelClient
from dagtui.models.local.download import Progress, download
from dagtui.models.local.files import DEFAULT_DESCRIPTION
from dagtui.models.protocol import BadKey, NoModel, SessionModels
from dagtui.models.providers import BUILT_IN, PROVIDERS, Provider, is_built_in, ollama_address
from dagtui.models.setup.discovery import ChosenModels, models_at, offers
from dagtui.models.setup.keys import keep_key, key_variable_for
from dagtui.redaction import remember_secret
from dagtui.settings.folders import Folders
from dagtui.settings.record import record, recorded_models
from dagtui.settings.saved import save_choice
from dagtui.settings.schema import FAST, SMART, Deployment, Settings
from dagtui.state import RunState

__all__ = [
    "BUILT_IN",
    "DEFAULT_DESCRIPTION",
    "PROVIDERS",
    "BadKey",
    "ModelSetup",
    "NoModel",
    "Progress",
    "Provider",
    "Roles",
    "deployment_for",
    "is_built_in",
    "key_variable_for",
    "ollama_address",
    "roles_of_run",
    "roles_of_settings",
    "whole_address",
]


Roles = dict[str, tuple[Deployment, ...]]


class ModelSetup:
    """Only dagtui's own client has anything to find, download or close. Other `models` are always ready."""

    def __init__(self, models: SessionModels, folders: Folders) -> None:
        self._models, self._folders = models, folders
        self._client = models if isinstance(models, ModelClient) else None

    def configure(self, settings: Settings) -> None:
        if self._client:
            self._client.configure(settings)

    async def choose(self) -> ChosenModels:
        """Say which models fill the two roles, looking for one if none is set. Raises NoModel."""
        if self._client:
            return await self._client.choose()
        return ChosenModels(
            (await self._models.describe(SMART)).name, (await self._models.describe(FAST)).name
        )

    async def ensure_chosen(self) -> bool:
        """Say whether there is a model to call, or will be once `prepare` has downloaded it."""
        try:
            if self._client:
                await self._client.choose()
        except NoModel:
            return False
        return True

    async def prepare(self, progress: Progress) -> None:
        """Download each built-in model that the settings name and that is not here yet."""
        if self._client:
            await self._client.prepare(progress)

    async def warm_up(self) -> None:
        """Load what calling a model takes, so that the first call does not wait for it."""
        if self._client:
            await self._client.warm_up()

    async def aclose(self) -> None:
        if self._client:
            await self._client.aclose()

    async def available(self, settings: Settings) -> dict[str, str]:
        """Give the names of the models that could be used now, each with where it was found."""
        found = {one.model: "in your settings" for role in settings.models.values() for one in role}
        found |= {offer.name: offer.source for offer in await offers(self._folders)}
        return found | {BUILT_IN: DEFAULT_DESCRIPTION}

    async def served_at(self, address: str, key: str = "") -> list[Deployment]:
        """Give the models that a server lists. An address that lacks its /v1 is understood.

        They name the server's own variable even if it needs no key, or they would be sent a provider's.
        """
        if key:
            remember_secret(key)
        variable = key_variable_for(address)
        for api_base in dict.fromkeys([address, f"{address.removesuffix('/v1')}/v1"]):
            if names := await models_at(api_base, key or None):
                return [Deployment(model=name, api_base=api_base, api_key_env=variable) for name in names]
        return []

    async def try_key(self, deployment: Deployment, key: str) -> None:
        """Raise a DagtuiError unless the model answers a call made with this key."""
        await check_key(deployment, key, self._folders)

    async def save_key(self, variable: str, key: str) -> None:
        """Put a key in the system keyring. If that raises, the key still works until dagtui exits."""
        await keep_key(variable, key, self._folders)

    async def try_model(self, role: str, deployment: Deployment, progress: Progress) -> None:
        """Download a built-in model, or make one short call to any other. Raises a DagtuiError on failure."""
        if is_built_in(deployment.model):
            await download(deployment.model, self._folders, progress)
            return
        finding = (await check_models(Settings(models={SMART: (deployment,)}), self._folders))[0]
        if not finding.ok:
            raise DagtuiError(finding.detail, f"{finding.cure} The {role} model is as it was.".strip())

    async def save_model(self, role: str, deployment: Deployment) -> None:
        """Remember a role's model for later launches."""
        table = {key: value for key, value in asdict(deployment).items() if value not in (None, {})}
        await asyncio.to_thread(save_choice, self._folders, f"models.{role}", table)


def whole_address(typed: str) -> str:
    """Give a server's address with its scheme, which people often leave out."""
    return (typed if "://" in typed else f"http://{typed}").rstrip("/")


def deployment_for(name: str, role: str, settings: Settings) -> Deployment:
    """Give the deployment that the user means by a model's name.

    A model that the settings describe keeps that description. Another model of the same provider as the
    role's present one is reached at the same server, with the same key.
    """
    known = {one.model: one for some in settings.models.values() for one in some}
    if name in known or is_built_in(name):
        return known.get(name) or Deployment(model=name)
    present = settings.models.get(role) or settings.models.get(SMART)
    if not present:
        return Deployment(model=name, api_base=settings.api_base)
    if "/" in name and name.partition("/")[0] != present[0].model.partition("/")[0]:
        return Deployment(model=name)
    return Deployment(model=name, api_base=present[0].api_base, api_key_env=present[0].api_key_env)


def roles_of_run(run: RunState) -> Roles:
    """Give the models that a run's latest attempt had."""
    return _roles(run.stored_settings)


def roles_of_settings(settings: Settings) -> Roles:
    """Give the models as a run would store them, so that they can be compared with `roles_of_run`."""
    return _roles(record(settings))


def _roles(stored: dict[str, Any]) -> Roles:
    return convert(
        {key.removeprefix("models."): each for key, each in recorded_models(stored).items()}, Roles
    )
