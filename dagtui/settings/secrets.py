"""The keys that this process knows of, so that they can be kept from commands, events and the log."""

import os
import re
from collections.abc import Mapping
from urllib.parse import parse_qsl

from dagtui.settings.schema import Settings

HIDDEN = "[key hidden]"
# Anything shorter is a placeholder such as "ollama", and hiding it would eat ordinary words.
_SHORTEST_KEY = 8
_PROVIDER_KEY = re.compile(
    r".*_API_KEY|AZURE_AD_TOKEN|ANTHROPIC_AUTH_TOKEN|AWS_BEARER_TOKEN_BEDROCK|HF_TOKEN|TOGETHER_AI_TOKEN"
    r"|REPLICATE_API_TOKEN|DATABRICKS_TOKEN|WATSONX_(APIKEY|TOKEN)|VERTEXAI_CREDENTIALS"
)
_AWS_KEYS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
_NAME_OF_A_KEY = re.compile(r"(key|token|secret|password|authorization)$", re.IGNORECASE)
LOGIN = re.compile(r"(?<=://)([^/:]*):?([^/]*)@")
_known: tuple[str, ...] = ()


def key_variables(settings: Settings) -> frozenset[str]:
    """Name the variables that hold model providers' keys."""
    deployments = [each for role in settings.models.values() for each in role]
    names = {name for name in os.environ if _PROVIDER_KEY.fullmatch(name)}
    names.update(each.api_key_env for each in deployments if each.api_key_env)
    if any(each.model.startswith(("bedrock", "sagemaker")) for each in deployments):
        names.update(_AWS_KEYS)
    return frozenset(names)


def remember_keys(settings: Settings) -> None:
    """Learn the keys that the environment and the settings hold."""
    for name in key_variables(settings):
        remember_secret(os.environ.get(name, ""))
    for role in settings.models.values():
        for deployment in role:
            remember_named(deployment.params)
            remember_named(dict(parse_qsl((deployment.api_base or "").partition("?")[2])))
            if login := LOGIN.search(deployment.api_base or ""):
                remember_secret(login[2])


def remember_named(table: Mapping[str, object]) -> None:
    """Learn the values, at any depth, whose names say that they are keys."""
    for name, value in table.items():
        if isinstance(value, dict):
            remember_named(value)
        elif isinstance(value, str) and _NAME_OF_A_KEY.search(name):
            remember_secret(value.removeprefix("Bearer "))


def without_login(url: str) -> str:
    """Give an address that may be shown: without its `user:password@`."""
    return LOGIN.sub("", url, count=1)


def remember_secret(value: str) -> None:
    global _known
    value = value.strip()
    if len(value) >= _SHORTEST_KEY and not value.isdigit():
        _known = tuple(sorted({*_known, value}, key=len, reverse=True))


def redact(text: str) -> str:
    for secret in _known:
        text = text.replace(secret, HIDDEN)
    return text


def unfinished_key(text: str) -> int:
    """Give the place from which the end of `text` may be the start of a key, or else its length."""
    earliest = len(text)
    for secret in _known:
        at = text.find(secret[0], max(0, len(text) - len(secret)))
        while at >= 0 and not secret.startswith(text[at:]):
            at = text.find(secret[0], at + 1)
        earliest = earliest if at < 0 else min(earliest, at)
    return earliest
