"""A step that runs a command, with no model."""

from dagtui.engine.agent import StepFailed
from dagtui.engine.deadline import Deadline
from dagtui.engine.scope import RunScope
from dagtui.events import StepIterated, StepStarted, ToolStarted
from dagtui.state import RoundState, StepState
from dagtui.text import one_line
from dagtui.tools.protocol import RESULT_LIMIT, StepScope

# Far above a tool result's limit: this output feeds fan-outs and other commands, not a model.
OUTPUT_LIMIT = 1_000_000


class CommandStep:
    def __init__(self, scope: RunScope, round_: RoundState, step: StepState, deadline: Deadline) -> None:
        self._scope, self._round, self._step, self._deadline = scope, round_, step, deadline
        self._command = step.spec.run or ""

    async def prepare(self) -> StepStarted:
        return StepStarted(self._round.number, self._step.id, given=self._command)

    async def work(self) -> str:
        number, step, emit = self._round.number, self._step, self._scope.journal.emit
        limits = StepScope(number, step.id, self._deadline.held, OUTPUT_LIMIT, 4 * OUTPUT_LIMIT)
        dependencies = [self._round.steps[name] for name in step.spec.dependencies]
        results = {each.id: each.result or "" for d in dependencies for each in (d, *d.children)}
        arguments = {"command": self._command}
        emit(ToolStarted(number, step.id, "1", "run_command", arguments))
        await self._scope.journal.saved()
        ran = await self._scope.tools.for_step(limits).run_step(
            "1", self._command, item=step.item, results=results
        )
        shown = ran.output[-RESULT_LIMIT:]
        emit(StepIterated(number, step.id, "run_command", arguments, shown, "1", ran.failed, ran.exit_code))
        if ran.exit_code:
            last_line = one_line(ran.output.strip().rpartition("\n")[2])
            reason = f"The command exited with status {ran.exit_code}{': ' + last_line if last_line else '.'}"
            raise StepFailed(reason, ran.output)
        if ran.failed:
            raise StepFailed(ran.output)
        return ran.output
