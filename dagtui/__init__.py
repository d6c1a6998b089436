"""dagtui: plan a goal as a graph of steps, run them side by side, judge the result and answer.

The names in `__all__` are the library. They are imported on first use, so that the command starts quickly.
"""

# This file runs before the command can catch Ctrl+C, so it imports nothing, not even `typing`.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from dagtui import commands, events
    from dagtui.errors import DagtuiError
    from dagtui.plan.files import load_plan
    from dagtui.session.opening import open_session
    from dagtui.session.session import Session

__version__ = "0.2.0"
__all__ = ["DagtuiError", "Session", "commands", "events", "load_plan", "open_session"]

_HOMES = {
    "DagtuiError": "errors",
    "Session": "session.session",
    "load_plan": "plan.files",
    "open_session": "session.opening",
}


def __getattr__(name: str) -> "Any":
    from importlib import import_module

    if name in _HOMES:
        return getattr(import_module(f"dagtui.{_HOMES[name]}"), name)
    if name in __all__:
        return import_module(f"dagtui.{name}")
    raise AttributeError(f"module 'dagtui' has no attribute {name!r}")
