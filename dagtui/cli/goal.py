"""What a command was asked to work on: a goal, a plan file, or both."""

import io
import os
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from dagtui.encoding import open_text
from dagtui.errors import UsageError
from dagtui.plan.model import Plan
from dagtui.session.goals import GOAL_LIMIT, check_message
from dagtui.session.settings_sources import SettingsSources
from dagtui.settings.schema import Settings


class Work(Struct, frozen=True):
    goal: str
    plan: Plan | None = None


def read_work(
    words: Sequence[str],
    plan_file: Path | None,
    sources: SettingsSources,
    settings: Settings,
    *,
    strict: bool = False,
) -> Work:
    """Read the goal and the plan file. A goal given with a plan file replaces the file's own."""
    goal = _goal(words)
    if plan_file is None:
        if goal is None:
            raise UsageError(
                "There is no goal.", 'Give one in quotes, as in "Summarise README.md", or --plan FILE.'
            )
        if goal.lower().endswith((".toml", ".json")) and os.path.isfile(sources.workspace / goal):  # noqa: PTH113
            raise UsageError(
                f"The goal is only the name of the file {goal}.",
                f"To run it as a plan, write --plan {shlex.quote(goal)}. Otherwise say what to do with it.",
            )
        return Work(goal)
    from dagtui.session.plans import load_named

    plan = load_named(plan_file, sources, settings, strict=strict)
    plan = replace(plan, goal=goal or plan.goal)
    return Work(plan.goal or f"Run {plan_file.name}", plan)


def _goal(words: Sequence[str]) -> str | None:
    if not words:
        return None
    if len(words) > 1:
        raise UsageError("The goal must be one argument.", f'Put it in quotes: "{" ".join(words)}"')
    try:
        goal = _from_stdin() if words[0] == "-" else words[0]
        goal.encode()
    except UnicodeError as error:
        raise UsageError("The goal is not UTF-8 text.", "Convert it to UTF-8, as iconv does.") from error
    check_message(goal)
    return goal.strip()


def _from_stdin() -> str:
    piped = sys.stdin.buffer.read(4 * (GOAL_LIMIT + 2))  # A character takes at most four bytes.
    return (open_text(io.BytesIO(piped)) or io.StringIO(piped.decode())).read(GOAL_LIMIT + 1)
