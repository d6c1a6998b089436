"""A step that runs a command, with no model."""

import re
from contextlib import aclosing

from dagtui.engine.shaping import shaped
from dagtui.engine.steps.attempt import Attempt, StepFailed
from dagtui.engine.steps.result_schema import misfit_reason
from dagtui.engine.steps.step_check import StepCheck
from dagtui.events import StepIterated, StepStarted, StepStatus, ToolStarted, Warned
from dagtui.plan.inputs import variables
from dagtui.redaction import HIDDEN, redact
from dagtui.text import one_line
from dagtui.tools.protocol import RESULT_LIMIT, STEP_OUTPUT_LIMIT, StepScope, StepTools

_FAILED_CONFINED = "It ran confined. A step that needs the network or other paths can set unconfined = true."
# How programs report a path that is hidden or read-only, or a network that is not there.
_SIGNS_OF_CONFINEMENT = re.compile(
    r"read-only|permission|not permitted|denied|no such file|not found|network|connect|resol(ve|ution)"
    r"|lookup|fetch|download|EROFS|EACCES|EPERM|EAI_AGAIN|ENOTFOUND",
    re.IGNORECASE,
)


def _may_be_blocked(output: str) -> bool:
    """Say whether the sandbox could explain a failure. One that prints nothing could have any cause."""
    return not output.strip() or bool(_SIGNS_OF_CONFINEMENT.search(output[-RESULT_LIMIT:]))


class CommandStep:
    def __init__(self, attempt: Attempt) -> None:
        self._scope, self._round, self._step = attempt.scope, attempt.round, attempt.step
        self._attempt, self._timeout = attempt, attempt.timeout
        self._command = self._step.spec.run or ""

    async def prepare(self) -> StepStarted:
        return StepStarted(self._round.number, self._step.id, given=self._command)

    async def work(self) -> str:
        number, step = self._round.number, self._step
        if self._scope.state.resumed and HIDDEN in "".join(
            [self._command, step.item or "", *self._scope.state.start.inputs.values()]
        ):
            raise StepFailed(
                "The command held a key, which the history does not store and which is not set now. "
                "Set the key as it was and resume again, or edit the step."
            )
        limits = StepScope(
            number,
            step.id,
            self._timeout.paused,
            unconfined=step.spec.unconfined,
            exact_changes=step.spec.cache and step.spec.sources is not None,
        )
        async with aclosing(self._scope.tools.for_step(limits)) as tools:
            output = await self._shaped(await self._run(tools))
            check = StepCheck(self._attempt, tools)
            if await check.failed_check(output):
                raise StepFailed(check.failure or "", output)
            return output

    async def _run(self, tools: StepTools) -> str:
        number, step, emit = self._round.number, self._step, self._scope.journal.emit
        arguments = {"command": self._command}
        confined = await tools.is_confined("run_command", arguments)
        emit(ToolStarted(number, step.id, "1", "run_command", arguments, confined))
        await self._scope.journal.saved()
        ran = await tools.run_step(
            "1",
            self._command,
            item=step.item,
            results=self._results(),
            variables=self._variables(),
            stop_on_error=step.spec.stop_on_error,
        )
        hidden = redact(ran.output)  # Keys are hidden before any cut, which could leave half of one.
        note = f"\n{_FAILED_CONFINED}" if ran.confined and ran.failed and _may_be_blocked(hidden) else ""
        shown = hidden[-RESULT_LIMIT:] + note
        emit(
            StepIterated(
                number,
                step.id,
                tool="run_command",
                arguments=arguments,
                output=shown,
                call="1",
                failed=ran.failed,
                exit_code=ran.exit_code,
                confined=ran.confined,
            )
        )
        if ran.exit_code:
            last_line = one_line(hidden.strip().rpartition("\n")[2])
            reason = f"The command exited with status {ran.exit_code}{': ' + last_line if last_line else '.'}"
            raise StepFailed(reason + note, ran.output)
        if ran.failed:
            raise StepFailed(ran.output)
        if ran.cut:
            self._report_cut(ran.output)
        return ran.output

    async def _shaped(self, output: str) -> str:
        if self._step.spec.schema is None:
            return output
        if (result := await shaped(output, self._step.spec.schema)).faults:
            raise StepFailed(misfit_reason(result.faults), output)
        return result.text

    def _variables(self) -> dict[str, str]:
        """A variable holds at most 128 KiB, so `$DAGTUI_FAILED` names a fan-out and not each of its items."""
        given = (self._round.steps[name] for name in self._step.spec.dependencies)
        failed = (
            each.id for each in given if each.status is not StepStatus.COMPLETED and each.cause != "when"
        )
        return {**variables(self._scope.state.start.inputs), "DAGTUI_FAILED": "\n".join(failed)}

    def _results(self) -> dict[str, str]:
        """Give the results that the command finds in `$DAGTUI_RESULTS`, by step id.

        A fan-out's child gets another fan-out's joined result, and not that of each of its children. Two
        fan-outs of n items would otherwise need n times n files.
        """
        given = [self._round.steps[name] for name in self._step.spec.dependencies]
        if not self._step.parent:
            children = (child for dependency in given for child in dependency.children)
            given += [child for child in children if child.status is StepStatus.COMPLETED]
        return {each.id: each.result or each.error or "" for each in given}

    def _report_cut(self, output: str) -> None:
        step = self._step
        over = f"The output of step {step.id} is over the limit of {STEP_OUTPUT_LIMIT:,} characters"
        if any(other.spec.for_each == (step.parent or step.id) for other in self._round.steps.values()):
            raise StepFailed(f"{over}, so some of its items would be lost. List shorter ones.", output)
        if save := self._round.steps[step.parent or step.id].spec.save:
            cure = "Have the command write the file itself."
            raise StepFailed(f"{over}, so {save} would lack its middle. {cure}", output)
        message = f"{over}, so its result lacks the middle. Write it to a file if all of it is needed."
        self._scope.journal.emit(Warned("OUTPUT_CUT", message))
