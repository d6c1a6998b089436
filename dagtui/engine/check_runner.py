"""Running one check, for a step or for the run, after asking once about one that a model wrote."""

import asyncio
from collections import defaultdict

from msgspec.structs import replace

from dagtui.engine.journal import Journal
from dagtui.events import Checked, CheckStarted
from dagtui.plan.inputs import variables
from dagtui.redaction import HIDDEN
from dagtui.text import one_line
from dagtui.tools.protocol import CheckCommand, StepTools


class CheckRunner:
    def __init__(self, journal: Journal, from_settings: tuple[str, ...]) -> None:
        self._journal = journal
        self._from_settings = from_settings
        self._allowed: dict[str, bool] = {}
        self._asking: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def may_run(self, tools: StepTools, script: str) -> bool:
        """Say whether a check is to run.

        If the user refuses one that a model wrote, work goes on without it.
        """
        if script in self._from_settings or script in self._journal.state.users_checks:
            return True
        async with self._asking[script]:
            if script not in self._allowed:
                answer = await tools.authorize_check(script)
                self._allowed[script] = not answer.failed
                if answer.failed:
                    why = answer.output.partition("\n")[0]
                    message = f"The check `{one_line(script)}` does not run, so the work is unchecked. {why}"
                    self._journal.warn_once("CHECK_SKIPPED", message)
        return self._allowed[script]

    async def run(
        self, tools: StepTools, round_number: int, step: str | None, check: CheckCommand
    ) -> Checked:
        """Run a check that may run. One that is forbidden, cannot start or times out has failed."""
        self._journal.emit(CheckStarted(round_number, step, check.script))
        await self._journal.saved()
        inputs = variables(self._journal.state.start.inputs)
        check = replace(check, variables={**inputs, **check.variables})
        if self._journal.state.resumed and HIDDEN in "".join([check.script, *inputs.values()]):
            exit_code = None
            output = "The check held a key, which the history does not store and is not set now."
        else:
            result = await tools.run_check(check)
            exit_code, output = result.exit_code, result.output
        checked = Checked(round_number, step, check.script, exit_code, output)
        self._journal.emit(checked)
        return checked
