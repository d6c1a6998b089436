"""Trying models and keys out, with one very short call each."""

import asyncio
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from dagtui.errors import DagtuiError
from dagtui.messages import Message
from dagtui.models.client import ModelClient
from dagtui.models.errors import CutOff, EmptyReply
from dagtui.models.local.files import locate, require_extra
from dagtui.models.protocol import ModelInfo, Request, Watcher
from dagtui.models.providers import is_built_in
from dagtui.models.routing.retries import BRIEF_WAIT
from dagtui.redaction import remember_secret
from dagtui.settings.folders import Folders
from dagtui.settings.schema import SMART, Deployment, Settings
from dagtui.settings.secrets import without_login
from dagtui.threads import abandonable

_GREETING = Request("check", SMART, (Message.of("user", "Say OK."),))
_REPLY_TOKENS = 16
_SECONDS = 120


class Finding(Struct, frozen=True):
    """`detail` says what was found, and `cure` how to mend it when it is not `ok`."""

    role: str
    ok: bool
    detail: str
    cure: str = ""


async def check_key(deployment: Deployment, key: str, folders: Folders) -> None:
    """Raise a `DagtuiError` unless the model answers a call made with this key."""
    if not key:
        raise DagtuiError("The key is empty.", f"Paste your key for {deployment.model}.")
    remember_secret(key)
    await _greet(deployment, folders, key)


async def check_models(settings: Settings, folders: Folders) -> list[Finding]:
    """Give a finding for each deployment of each role. Nothing is downloaded."""
    models = ModelClient(settings, folders)
    try:
        roles = {role: await models.deployments(role) for role in settings.roles}
    except DagtuiError as error:
        return [Finding(SMART, False, error.cause, error.cure)]
    # A model that only a fallback or an agent names would otherwise fail first in the middle of a run.
    named = [one.fallback for deployments in roles.values() for one in deployments]
    named += [agent.model for agent in settings.agents.values()]
    roles |= {name: await models.deployments(name) for name in named if name and name not in roles}
    distinct = {repr(one): one for deployments in roles.values() for one in deployments}
    outcomes = await asyncio.gather(*(_check(one, folders) for one in distinct.values()))
    checked = dict(zip(distinct, outcomes, strict=True))
    return [Finding(role, *checked[repr(one)]) for role, deployments in roles.items() for one in deployments]


async def _check(deployment: Deployment, folders: Folders) -> tuple[bool, str, str]:
    try:
        if is_built_in(deployment.model) and not await abandonable(
            lambda: _is_downloaded(deployment, folders)
        ):
            return True, f"{deployment.model} will be downloaded when it is first used.", ""
        info = await _greet(deployment, folders)
    except DagtuiError as error:
        return False, error.cause, error.cure
    where = f" at {without_login(deployment.api_base)}" if deployment.api_base else ""
    window = f"a window of {info.context_window:,} tokens"
    if info.assumed:
        return True, f"{info.name}{where} answers. dagtui assumes {window}; context_window sets it.", ""
    return True, f"{info.name}{where} answers, with {window}.", ""


def _is_downloaded(deployment: Deployment, folders: Folders) -> bool:
    require_extra()
    return locate(deployment.model, folders).path.is_file()


async def _greet(deployment: Deployment, folders: Folders, key: str | None = None) -> ModelInfo:
    thinks = "thinking" in deployment.params  # A thinking budget would not fit in so short a reply.
    limit = {} if thinks or "max_completion_tokens" in deployment.params else {"max_tokens": _REPLY_TOKENS}
    alone = replace(deployment, fallback=None, params=deployment.params | limit)
    models = ModelClient(Settings(models={SMART: (alone,)}), folders, key=key, patience=BRIEF_WAIT)
    try:
        async with asyncio.timeout(_SECONDS):
            info = await models.describe(SMART)
            with suppress(CutOff, EmptyReply):  # Both show that the model answered.
                await models.complete(_GREETING, Watcher())
            return info
    except TimeoutError:
        raise DagtuiError(
            f"{deployment.model} did not answer in {_SECONDS} s.", "Check its server."
        ) from None
    finally:
        await models.aclose()
