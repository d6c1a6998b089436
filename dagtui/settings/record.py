"""The settings that are stored with a run, and how they are restored when it resumes."""

from collections.abc import Collection, Mapping
from typing import Any

import msgspec
from msgspec.structs import replace

from dagtui.redaction import redact
from dagtui.settings.layer import Layer
from dagtui.settings.schema import Agent, Deployment, Permissions, RunSettings, Settings, Table, ToolSettings
from dagtui.settings.secrets import without_login


def record(settings: Settings) -> dict[str, Any]:
    """Give what to store. What may hold secrets is left out: `params`, MCP servers, a key in a URL."""
    roles = {
        role: [
            replace(each, params={}, api_base=each.api_base and redact(without_login(each.api_base)))
            for each in deployments
        ]
        for role, deployments in settings.models.items()
    }
    stored: dict[str, Any] = msgspec.to_builtins(
        {
            "run": settings.run,
            "agents": settings.agents,
            "tools": {"permissions": settings.tools.permissions, "deny": settings.tools.deny}
            | ({"confine": True} if settings.tools.confine else {}),
            "models": roles,
        }
    )
    # A round trip through JSON makes the live event equal to the one that is read from the history.
    return msgspec.json.decode(msgspec.json.encode(stored), type=dict[str, Any])


def recorded_models(stored: Mapping[str, Any]) -> Layer:
    return {
        f"models.{role}": [_known_keys(deployment, Deployment) for deployment in each]
        for role, each in stored.get("models", {}).items()
    }


def for_resume(stored: Mapping[str, Any], present: Settings, named: Collection[str]) -> Settings:
    """Give the settings for resuming a run: its stored ones, except for the keys that the user `named`.

    The permission mode is the narrower of the stored and the present one, and the deny rules of both apply.
    A narrower mode still runs some commands unasked, so if either side confines commands, they stay confined.
    Agents come from the present settings, because no option could correct a stored one.
    """
    run = {key: value for key, value in stored.get("run", {}).items() if key in RunSettings.__struct_fields__}
    agents = {name: _known_keys(agent, Agent) for name, agent in stored.get("agents", {}).items()}
    tools = _known_keys(stored.get("tools", {}), ToolSettings)
    own = msgspec.convert({"run": run, "tools": tools, "agents": agents}, Settings)
    kept = {key: getattr(own.run, key) for key in run if f"run.{key}" not in named}
    mode, confine = present.tools.permissions, present.tools.confine
    if "tools" in stored and "tools.permissions" not in named:
        mode = min(mode, own.tools.permissions, key=list(Permissions).index)
        confine |= (own.tools.confines or present.tools.confines) and mode is not Permissions.SANDBOX
    deny = tuple(dict.fromkeys(present.tools.deny + own.tools.deny))
    return replace(
        present,
        run=replace(present.run, **kept),
        tools=replace(present.tools, permissions=mode, confine=confine, deny=deny),
        agents=own.agents | present.agents,
    )


def _known_keys(table: Mapping[str, Any], kind: type[Table]) -> dict[str, Any]:
    """Keep the keys that have a value, and drop any that only a later dagtui knows."""
    return {key: table[key] for key in kind.__struct_fields__ if table.get(key) not in (None, {})}


def changed_keys(old: Settings, new: Settings) -> set[str]:
    keys = {f"run.{k}" for k in old.run.__struct_fields__ if getattr(old.run, k) != getattr(new.run, k)}
    return keys if old.tools.permissions == new.tools.permissions else keys | {"tools.permissions"}
