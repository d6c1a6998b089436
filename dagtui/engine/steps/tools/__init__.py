"""The engine's own tools, which act on the run and not on the workspace."""

from typing import Any

from dagtui.engine.prompts.profiles import Profile
from dagtui.engine.steps.attempt import Attempt
from dagtui.engine.steps.growth import may_add_steps
from dagtui.engine.steps.tools.add_steps import AddSteps
from dagtui.engine.steps.tools.ask_user import AskUser
from dagtui.engine.steps.tools.fail_step import FailStep
from dagtui.engine.steps.tools.read_result import ReadResult
from dagtui.tools.protocol import Tool


def own_tools(attempt: Attempt, profile: Profile) -> list[Tool[Any]]:
    tools: list[Tool[Any]] = [FailStep(), ReadResult(attempt.round, attempt.scope.attached_files)]
    denied = attempt.scope.settings.tools.deny
    if attempt.scope.tools.interactive and AskUser.name not in denied:
        tools.append(AskUser(attempt))
    if may_add_steps(attempt) and AddSteps.name not in denied:
        tools.append(AddSteps(attempt))
    return [tool for tool in tools if tool.is_in(profile.name)]
