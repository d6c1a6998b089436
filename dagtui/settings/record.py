"""The settings that are stored with a run, and how a resume takes them up again."""

from collections.abc import Collection, Mapping
from typing import Any

import msgspec
from msgspec.structs import replace

from dagtui.settings.layer import Layer
from dagtui.settings.schema import Permissions, Settings


def record(settings: Settings) -> dict[str, Any]:
    """Give what to store. A model's `params` and the MCP servers are left out: they may hold secrets."""
    stored: dict[str, Any] = msgspec.to_builtins(
        {
            "run": settings.run,
            "agents": settings.agents,
            "tools": {"permissions": settings.tools.permissions, "deny": settings.tools.deny},
            "models": {role: [replace(d, params={}) for d in each] for role, each in settings.models.items()},
        }
    )
    # Through JSON, so that the live event equals the one that the history gives back.
    return msgspec.json.decode(msgspec.json.encode(stored), type=dict[str, Any])


def recorded_models(stored: Mapping[str, Any]) -> Layer:
    return {
        f"models.{role}": [{key: value for key, value in d.items() if value not in (None, {})} for d in each]
        for role, each in stored.get("models", {}).items()
    }


def for_resume(stored: Mapping[str, Any], present: Settings, named: Collection[str]) -> Settings:
    """Give a run's own settings, less the keys that the user has `named` since.

    Its permissions are never wider than the present ones, and what it was denied stays denied.
    """
    own = msgspec.convert(stored, Settings)
    kept = {key: getattr(own.run, key) for key in stored.get("run", {}) if f"run.{key}" not in named}
    mode = present.tools.permissions
    if "tools" in stored and "tools.permissions" not in named:
        mode = min(mode, own.tools.permissions, key=list(Permissions).index)
    deny = tuple(dict.fromkeys(present.tools.deny + own.tools.deny))
    return replace(
        present,
        run=replace(present.run, **kept),
        tools=replace(present.tools, permissions=mode, deny=deny),
        agents=present.agents | own.agents,
    )


def changed_keys(old: Settings, new: Settings) -> set[str]:
    keys = {f"run.{k}" for k in old.run.__struct_fields__ if getattr(old.run, k) != getattr(new.run, k)}
    return keys if old.tools.permissions == new.tools.permissions else keys | {"tools.permissions"}
