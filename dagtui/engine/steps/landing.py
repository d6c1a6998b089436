"""The end of an isolated step: its check, the merge with the folder, and the landing of its changes."""

import asyncio
import sys
from collections.abc import Callable

from dagtui.engine.prompts import prompt
from dagtui.engine.steps.attempt import Attempt, StepFailed
from dagtui.engine.steps.step_check import StepCheck
from dagtui.events import LandingStarted, Warned
from dagtui.text import one_line
from dagtui.tools.protocol import Isolated

REFUSALS = 3
# After so many conflicts a step keeps its turn while it resolves the next, so that it cannot lose for ever.
CONFLICTS_BEFORE_PRIORITY = 2
# Only the user and steps in the real folder can outrun a step that has the turn, and they may never stop.
MOST_RECHECKS = 3
_MOST_TRIES = 20
_MOST_LISTED = 30


class Landing:
    """The last `Review` of an isolated step. A result that it lets pass has landed.

    It counts failed checks and refusals itself, since a new conflict is no fault of the agent's.
    """

    chances = sys.maxsize
    failure: str | None = None

    def __init__(
        self, attempt: Attempt, copy: Isolated, check: StepCheck, has_messages: Callable[[], bool]
    ) -> None:
        self._attempt, self._copy, self._check, self._has_messages = attempt, copy, check, has_messages
        self._queue = attempt.scheduler.landings
        self._failed_checks = self._refusals = self._conflicts = 0
        self._keeps_turn = False

    async def objection(self, result: str) -> str | None:
        self._keeps_turn = False
        try:
            return await self._land(result)
        finally:
            if not self._keeps_turn:
                self._queue.leave(self._attempt.step.id)

    async def _land(self, result: str) -> str | None:
        attempt, copy = self._attempt, self._copy
        if await copy.has_changes() and (refusal := await self._refusal(result)):
            return refusal
        # Catching up takes out the edits that cannot land, on which the check must not pass.
        # It also often spares the check a second run.
        if attempt.step.spec.check and (conflict := await self._catch_up()):
            return conflict
        if failed := await self._failed_check(result):
            return failed
        if not await copy.has_changes():
            return None
        attempt.emit(LandingStarted(*attempt.address))
        with attempt.timeout.paused():
            await self._queue.wait_for_turn(attempt.step.id)
        for tries in range(_MOST_TRIES):
            # A check or a background command may have changed the copy since the agent's result.
            if refusal := await self._refusal(result):
                return refusal
            is_checked = bool(attempt.step.checks)
            if await self._try_to_land(only_if_unmoved=is_checked and tries < MOST_RECHECKS):
                if is_checked and tries >= MOST_RECHECKS and attempt.step.landed:
                    attempt.emit(Warned("CHECK_OUTRUN", _outrun(attempt.step.id)))
                return None
            if objection := await self._catch_up() or await self._failed_check(result):
                return objection
        raise StepFailed("The files that the step changed would not stay still for it to land.", result)

    async def _try_to_land(self, *, only_if_unmoved: bool) -> bool:
        """A message to the step must reach it first, and none is taken while its changes are written."""
        attempt, step = self._attempt, self._attempt.step.id
        attempt.timeout.pause(True)
        await asyncio.sleep(0)  # A timeout that is already due strikes here, before anything is written.
        await attempt.scope.journal.saved()
        if self._has_messages():
            attempt.timeout.pause(False)
            return True
        self._queue.begin_writing(step)
        if not (landed := await self._copy.land(only_if_unmoved=only_if_unmoved)):
            self._queue.wrote_nothing(step)
            attempt.timeout.pause(False)
        return landed

    async def _refusal(self, result: str) -> str | None:
        if not (obstacles := await self._copy.obstacles()):
            return None
        self._refusals += 1
        if self._refusals >= REFUSALS:
            raise StepFailed(f"Its changes cannot land: {one_line('; '.join(obstacles), 400)}.", result)
        self._keeps_turn = self._conflicts >= CONFLICTS_BEFORE_PRIORITY
        return prompt("landing_refused", obstacles=_listed(obstacles))

    async def _catch_up(self) -> str | None:
        if self._conflicts + 1 >= CONFLICTS_BEFORE_PRIORITY:
            with self._attempt.timeout.paused():
                await self._queue.wait_for_turn(self._attempt.step.id)
        if not (conflicts := await self._copy.catch_up()):
            return None
        self._conflicts += 1
        self._keeps_turn = self._conflicts >= CONFLICTS_BEFORE_PRIORITY
        return conflict_prompt(conflicts)

    async def _failed_check(self, result: str) -> str | None:
        if (objection := await self._check.objection(result)) is None:
            return None
        self._failed_checks += 1
        if self._failed_checks > self._check.chances:
            raise StepFailed(self._check.failure or "", result)
        return "\n\n".join([objection, *(f"[{note}]" for note in self._copy.take_notes())])


def conflict_prompt(conflicts: list[str]) -> str:
    return prompt("landing_conflict", conflicts=_listed(conflicts))


def _listed(lines: list[str]) -> str:
    more = [f"and {len(lines) - _MOST_LISTED} more"] if len(lines) > _MOST_LISTED else []
    return "\n".join(f"- {line}" for line in (*lines[:_MOST_LISTED], *more))


def _outrun(step: str) -> str:
    return (
        f"The folder changed during each run of the check of step {step}. Its changes merged cleanly and "
        "have landed, but the check may not have seen the latest of the others."
    )
