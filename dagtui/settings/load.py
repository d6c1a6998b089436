"""The settings in force: each source over the one before it."""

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
from dagtui.settings.schema import Settings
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
_ADDED_UP = ("tools.allow", "tools.deny")
_OPTION_ROLES = ("models.smart", "models.fast")
_Role = list[dict[str, Any]]


def load_settings(
    workspace: Path,
    folders: Folders,
    overrides: Mapping[str, object] | None = None,
    *,
    trust: bool = False,
    resumed: Layer | None = None,
) -> Settings:
    """Read every source. `overrides` are the options, by dotted key; `resumed` is a run's own models."""
    config = config_layer(folders)
    files = [
        config,
        saved_layer(folders, config),
        from_keys({"tools.allow": remembered(folders, workspace).allow}, str(folders.saved_file)),
        *_workspace_layers(workspace, [] if trust else untrusted_files(workspace, folders)),
    ]
    merged: Layer = {}
    for layer in files:
        merged |= layer | {key: [*merged.get(key, ()), *layer.get(key, ())] for key in _ADDED_UP}
    described = [each for key, each in merged.items() if key.startswith("models.")]
    for key, own in (resumed or {}).items():
        # The run keeps its models and their servers. A window or a key's variable may have been corrected.
        bare = [{name: each[name] for name in ("model", "api_base") if name in each} for each in own]
        merged[key] = _as_described(bare, merged.get(key, []), *described) or own
    for layer in (_environment(), from_keys(overrides or {}, "Option")):
        for key, value in layer.items():
            if key in _ADDED_UP:
                merged[key] += value
            elif key.startswith("models."):
                now = merged.get(key) or merged.get("models.smart", [])
                known = _as_described(value, merged.get(key, []), *described)
                merged[key] = known or (_at_the_same_server(value, now) if resumed else value)
            else:
                merged[key] = value
    if base := merged.get("api_base"):
        if not base.startswith(("http://", "https://")):
            raise UsageError(f"The API base {base!r} is not a web address.", f"Write it as http://{base}.")
        merged |= {k: [d | {"api_base": base} for d in merged[k]] for k in _OPTION_ROLES if k in merged}
    settings = to_settings(merged)
    remember_keys(settings)
    return settings


def named_keys(overrides: Mapping[str, object]) -> frozenset[str]:
    """Give the keys that the user set for this command, by option or environment."""
    return frozenset(overrides) | frozenset(_environment())


def _as_described(named: _Role, *roles: _Role) -> _Role:
    """Naming a model that some role already describes keeps what is said of it, its server above all."""
    for role in roles:
        if all(any(_names(new, old) for old in role) for new in named):
            return [old for old in role if any(_names(new, old) for new in named)]
    return []


def _at_the_same_server(named: _Role, own: _Role) -> _Role:
    """Correcting a run's model must not send its work from a private server to the provider's."""

    def provider(deployment: dict[str, Any]) -> str:
        return str(deployment["model"]).partition("/")[0]

    places = [
        {key: old[key] for key in ("api_base", "api_key_env") if key in old} | new
        for new in named
        for old in own
        if provider(old) == provider(new)
    ]
    return places or named


def _names(new: dict[str, Any], old: dict[str, Any]) -> bool:
    """A run's record has its server's address without the login."""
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
        layers.append(from_tables({"mcp": read_servers(path)}, str(path)))
    if (path := workspace / WORKSPACE_SETTINGS) not in untrusted:
        layers.append(from_tables(read_table(path), str(path)))
    return layers
