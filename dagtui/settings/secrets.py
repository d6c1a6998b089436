"""Finding the keys that the environment and the settings hold, so that they can be hidden."""

import os
import re
from collections.abc import Mapping
from urllib.parse import parse_qsl

from dagtui.redaction import remember_secret
from dagtui.settings.schema import Settings

_PROVIDER_KEY = re.compile(
    r".*_API_KEY|AZURE_AD_TOKEN|ANTHROPIC_AUTH_TOKEN|AWS_BEARER_TOKEN_BEDROCK|HF_TOKEN|TOGETHER_AI_TOKEN"
    r"|REPLICATE_API_TOKEN|DATABRICKS_TOKEN|WATSONX_(APIKEY|TOKEN)|VERTEXAI_CREDENTIALS"
)
_AWS_KEYS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
_NAME_OF_A_KEY = re.compile(r"(key|token|secret|password|authorization)$", re.IGNORECASE)
LOGIN = re.compile(r"(?<=://)([^/:]*):?([^/]*)@")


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
    for name in sorted(key_variables(settings)):
        remember_secret(os.environ.get(name, ""), name)
    for server in settings.mcp.values():
        remember_named({"env": server.env, "headers": server.headers})
    for role in settings.models.values():
        for deployment in role:
            remember_named(deployment.params)
            remember_named(dict(parse_qsl((deployment.api_base or "").partition("?")[2])))
            if login := LOGIN.search(deployment.api_base or ""):
                remember_secret(login[2], "api_base")


def remember_named(table: Mapping[str, object]) -> None:
    """Learn the values, at any depth, whose names say that they are keys."""
    for name, value in table.items():
        if isinstance(value, dict):
            remember_named(value)
        elif isinstance(value, str) and _NAME_OF_A_KEY.search(name):
            remember_secret(value.removeprefix("Bearer "), name)


def without_login(url: str) -> str:
    """Give an address that may be shown: without its `user:password@`."""
    return LOGIN.sub("", url, count=1)
