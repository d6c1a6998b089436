"""The run's checks, which run in the real folder after each round."""

from contextlib import aclosing, nullcontext

from dagtui.engine.prompts.language import KOREAN
from dagtui.engine.scope import RunScope
from dagtui.events import Analysed, Checked
from dagtui.state import RoundState
from dagtui.text import one_line
from dagtui.tools.protocol import CheckCommand, StepScope

DEFAULT_TIMEOUT = 600.0
NO_STEP = ""  # What stands for the step in the events of a tool, such as an approval.


def checks_of(scope: RunScope, round_: RoundState) -> list[str]:
    """The user's checks come first, and no plan can drop them."""
    return list(dict.fromkeys([*scope.users_checks, *round_.planned_checks]))


async def check_round(scope: RunScope, round_: RoundState) -> None:
    """Run each of the round's checks, those that the user adds meanwhile included."""
    timeout, tried = scope.settings.run.step_timeout or DEFAULT_TIMEOUT, set()
    async with aclosing(scope.tools.for_step(StepScope(round_.number, NO_STEP, nullcontext))) as tools:
        while script := next((each for each in checks_of(scope, round_) if each not in tried), None):
            tried.add(script)
            if await scope.checks.may_run(tools, script):
                await scope.checks.run(tools, round_.number, None, CheckCommand(script, timeout=timeout))


def failure_of(scope: RunScope, round_: RoundState) -> Analysed | None:
    """Give the analysis of a round whose check failed. No model is asked, since none could change it."""
    if (failed := next((check for check in round_.checks if not check.passed), None)) is None:
        return None
    return verdict_on(scope, round_, failed)


def verdict_on(scope: RunScope, round_: RoundState, failed: Checked) -> Analysed:
    """Give the analysis that a failed check, the run's or a step's, calls for."""
    command, last_line = one_line(failed.command), one_line(failed.output.rpartition("\n")[2])
    reason = (
        f"검사 `{command}`이(가) 실패했습니다."
        if scope.language == KOREAN
        else f"The check `{command}` failed."
    )
    advice = f"Mend what makes `{failed.command}` fail, without weakening what it tests."
    return Analysed(round_.number, False, 1.0, f"{reason} {last_line}".strip(), next=advice)
