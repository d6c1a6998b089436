"""A step's own check, which runs when the step has a result."""

from dagtui.engine.context.evidence import check_status
from dagtui.engine.prompts import prompt
from dagtui.engine.steps.attempt import Attempt, StepFailed
from dagtui.events import Checked
from dagtui.text import one_line
from dagtui.tools.protocol import CheckCommand, StepTools


class StepCheck:
    """A `Review`: while the check fails, the agent gets its output and goes on."""

    chances = 3

    def __init__(self, attempt: Attempt, tools: StepTools) -> None:
        self._attempt, self._tools = attempt, tools
        self.failure: str | None = None

    async def objection(self, result: str) -> str | None:
        if (failed := await self.failed_check(result)) is None:
            return None
        return prompt(
            "check_failed", command=failed.command, status=check_status(failed), output=failed.output
        )

    async def failed_check(self, result: str) -> Checked | None:
        """Run the check, if the step has one. Give it if it failed, and note the reason in `failure`."""
        attempt, checks = self._attempt, self._attempt.scope.checks
        if not (script := attempt.step.spec.check):
            return None
        with attempt.timeout.paused():
            if not await checks.may_run(self._tools, script):
                self._require_no_earlier_failure(script, result)
                return None
        variables = {} if attempt.step.item is None else {"ITEM": attempt.step.item}
        checked = await checks.run(self._tools, *attempt.address, CheckCommand(script, result, variables))
        attempt.timeout.note_progress()
        last_line = one_line(checked.output.rpartition("\n")[2])
        self.failure = f"The check `{one_line(script, 80)}` {check_status(checked)}. {last_line}".strip()
        return None if checked.passed else checked

    def _require_no_earlier_failure(self, script: str, result: str) -> None:
        """A resume may have fewer permissions, which must not let through work that failed its check."""
        runs = [
            check for each in self._attempt.step.earlier for check in each.checks if check.command == script
        ]
        if runs and not runs[-1].passed:
            reason = (
                f"The check `{one_line(script, 80)}` failed the last time, and is not allowed to run now."
            )
            raise StepFailed(reason, result)
