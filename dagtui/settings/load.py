"""Loading the settings from all their sources, each of which overrides the ones before it."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dagtui.errors import UsageError
from dagtui.settings.files import read_table
from dagtui.settings.folders import Folders
from dagtui.settings.layer import Layer, from_keys, from_tables, to_settings
from dagtui.settings.mcp_file import read_servers
from dagtui.settings.saved import config_layer, remembered, saved_layer
from dagtui.settings.schema import Permissions, Settings
from dagtui.settings.secrets import remember_keys, without_login
from dagtui.settings.trust import WORKSPACE_MCP, WORKSPACE_SETTINGS, untrusted_files

ENVIRONMENT = {
    "DAGTUI_MODEL": "models.smart",
    "DAGTUI_FAST_MODEL": "models.fast",
    "DAGTUI_API_BASE": "api_base",
    "MAX_CONCURRENCY": "run.max_concurrency",
    "DAG_MAX_REPLAN_ROUNDS": "run.max_rounds",
    "DAG_REPLAN_STOP_CONFIDENCE": "run.stop_confidence",
}
_CUMULATIVE_KEYS = ("tools.allow", "tools.deny", "tools.writable", "tools.pass_env")
_ROLES_OF_API_BASE = ("models.smart", "models.fast")
_Deployments = list[dict[str, Any]]


def load_settings(
    workspace: Path,
    folders: Folders,
    overrides: Mapping[str, object] | None = None,
    *,
    trust: bool = False,
    resumed: Layer | None = None,
) -> Settings:
    """Read every source. `overrides` are the options, by dotted key. `resumed` is a resumed run's models."""
    config, saved_here = config_layer(folders), remembered(folders, workspace)
    files = [
        config,
        saved_layer(folders, config),
        from_keys({"tools.allow": saved_here.allow}, str(folders.saved_file)),
        *_workspace_layers(workspace, [] if trust else untrusted_files(workspace, folders)),
    ]
    merged: Layer = {}
    for layer in files:
        merged |= layer | {key: [*merged.get(key, ()), *layer.get(key, ())] for key in _CUMULATIVE_KEYS}
    # The sandbox was chosen in place of being asked, so it replaces only the modes that ask.
    if saved_here.sandbox and merged.get("tools.permissions", "ask") in (Permissions.ASK, Permissions.EDIT):
        merged["tools.permissions"] = Permissions.SANDBOX
    described = [each for key, each in merged.items() if key.startswith("models.")]
    for key, own in (resumed or {}).items():
        # A resumed run keeps its models and their servers. Their other keys come from the present settings,
        # where the user may have corrected a context window or a key's variable.
        bare = [{name: each[name] for name in ("model", "api_base") if name in each} for each in own]
        merged[key] = _matching_deployments(bare, merged.get(key, []), *described) or own
    for layer in (_environment(), from_keys(overrides or {}, "Option")):
        for key, value in layer.items():
            if key in _CUMULATIVE_KEYS:
                merged[key] += value
            elif key.startswith("models."):
                now = merged.get(key) or merged.get("models.smart", [])
                known = _matching_deployments(value, merged.get(key, []), *described)
                merged[key] = known or (_at_the_same_server(value, now) if resumed else value)
            else:
                merged[key] = value
    if base := merged.get("api_base"):
        if not base.startswith(("http://", "https://")):
            raise UsageError(f"The API base {base!r} is not a web address.", f"Write it as http://{base}.")
        merged |= {k: [d | {"api_base": base} for d in merged[k]] for k in _ROLES_OF_API_BASE if k in merged}
    settings = to_settings(merged)
    remember_keys(settings)
    return settings


def named_keys(overrides: Mapping[str, object]) -> frozenset[str]:
    """Give the keys that the user set for this command, by option or environment."""
    return frozenset(overrides) | frozenset(_environment())


def _matching_deployments(named: _Deployments, *roles: _Deployments) -> _Deployments:
    """Give the configured deployments of the `named` models, from the first role that has them all.

    So naming a model in an option keeps what the settings say about it, above all its server.
    """
    for role in roles:
        if all(any(_is_same_deployment(new, old) for old in role) for new in named):
            return [old for old in role if any(_is_same_deployment(new, old) for new in named)]
    return []


def _at_the_same_server(named: _Deployments, own: _Deployments) -> _Deployments:
    """Give the `named` models the servers of the run's `own` models of the same provider.

    Otherwise, correcting a model's name on a resume would send the work of a private server to the provider.
    """

    def provider(deployment: dict[str, Any]) -> str:
        return str(deployment["model"]).partition("/")[0]

    places = [
        {key: old[key] for key in ("api_base", "api_key_env") if key in old} | new
        for new in named
        for old in own
        if provider(old) == provider(new)
    ]
    return places or named


def _is_same_deployment(new: dict[str, Any], old: dict[str, Any]) -> bool:
    """Say whether `old` has every value that `new` has. A stored run's `api_base` lacks its login."""
    recorded = old | {"api_base": without_login(old.get("api_base") or "")}
    return new.items() <= old.items() or new.items() <= recorded.items()


def _environment() -> Layer:
    layer: Layer = {}
    for variable, key in ENVIRONMENT.items():
        if value := os.environ.get(variable, "").strip():
            layer |= from_keys({key: value}, variable)
    return layer


def _workspace_layers(workspace: Path, untrusted: list[Path]) -> list[Layer]:
    layers = []
    if (path := workspace / WORKSPACE_MCP) not in untrusted:
        layers.append(read_servers(path))
    if (path := workspace / WORKSPACE_SETTINGS) not in untrusted:
        layers.append(from_tables(read_table(path), str(path)))
    return layers
