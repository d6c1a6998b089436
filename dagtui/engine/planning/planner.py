"""Making a round's plan, from a file, by rules or by the model.

The plan is validated, and merged with the steps that the round before completed, which are called kept.
"""

import asyncio
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from dagtui.engine.checks.of_steps import with_earlier_checks
from dagtui.engine.context.step_schema import on_the_roster
from dagtui.engine.planning.plan_request import ask_for_plan, held_note
from dagtui.engine.prompts import paragraphs, prompt
from dagtui.engine.scope import RunScope
from dagtui.engine.steps.team import best_match
from dagtui.engine.steps.tools.read_result import ReadResult
from dagtui.errors import UsageError
from dagtui.events import PlanDrafted, StepStatus
from dagtui.plan.graph import placed
from dagtui.plan.inputs import filled_step
from dagtui.plan.merge import Merged, merge
from dagtui.plan.model import Fault, Plan, PlannedStep, Step
from dagtui.plan.validate import DISCONNECTED_NODE, FATAL, drawable, find_faults, mend
from dagtui.state import StepState
from dagtui.text import one_line


class Proposal(Struct, frozen=True):
    """The next round's steps, kept ones included. With no new steps there may be a direct `answer`."""

    steps: tuple[PlannedStep, ...]
    warnings: tuple[Fault, ...] = ()
    answer: str | None = None
    check: tuple[str, ...] = ()
    edited_checks: tuple[str, ...] = ()

    @property
    def new_steps(self) -> list[PlannedStep]:
        return [step for step in self.steps if not step.kept]


class Planner:
    def __init__(self, scope: RunScope) -> None:
        self._scope = scope

    async def propose(self, held: Sequence[Step] = ()) -> Proposal:
        """Plan the next round. `held` are the steps under review, when the user has asked for a change."""
        state, planner = self._scope.state, self._scope.settings.run.planner
        if (draft := state.unreviewed) and all(each.seq < draft.seq for each in state.follow_ups):
            return Proposal(draft.steps, draft.warnings, check=draft.check)  # It was left under review.
        if state.last_round is None and state.start.from_file:
            steps = [filled_step(step, state.start.inputs) for step in state.start.steps]
            if not state.follow_ups:
                return as_written(steps, state.start.warnings)
            held = held or steps
        if state.last_round is not None or state.follow_ups or planner == "llm":
            return await self._plan_by_model(held_note(held) if held else "")
        if planner == "rules":
            return as_written((await asyncio.to_thread(_by_rules, state.goal)).steps)
        agents = self._scope.settings.agents
        return Proposal(placed([self._whole_goal("1", best_match(state.goal, agents) if agents else None)]))

    async def _plan_by_model(self, note: str) -> Proposal:
        """Ask the model for a plan. If it has a fatal fault, ask once more, and then use the fallback."""
        plan = await ask_for_plan(self._scope, note, self._show_draft)
        if plan and (faults := _fatal_faults(proposal := await self._validated(plan))):
            note = paragraphs(note, prompt("replan_fault", faults=faults))
            plan = await ask_for_plan(self._scope, note, self._show_draft)
            proposal = await self._validated(plan) if plan else proposal
        if plan is None:
            return await self._fallback("its reply held no plan.")
        return await self._fallback(faults) if (faults := _fatal_faults(proposal)) else proposal

    async def _validated(self, plan: Plan) -> Proposal:
        """Merge the model's plan with the completed steps, and mend what can be mended, with a warning."""
        steps, unknown_agents = on_the_roster(plan.steps, self._scope.settings.agents)
        plan = replace(plan, steps=with_earlier_checks(steps, self._scope.state))
        merged = self._merged(plan)
        if await self._worth_running_again(merged):
            merged = self._merged(plan, rerun_restated=True)
        # This runs in a thread, because finding a cycle imports networkx, which is slow.
        mended, faults = await asyncio.to_thread(mend, merged.steps, merged.kept)
        warnings = [*plan.warnings, *unknown_agents, *faults]
        if (count := len(mended) - len(merged.kept)) > (limit := self._scope.settings.run.max_steps):
            message = f"The planner made {count} steps, though it was asked for at most {limit}."
            warnings.append(Fault("TOO_MANY_STEPS", message))
        # A re-plan may correct the planner's own check, but cannot be rid of it by leaving it out.
        state = self._scope.state
        earlier = state.last_round.planned_checks if state.last_round else ()
        from_review = [check for check in earlier if check in state.users_checks]
        check = tuple(dict.fromkeys([*from_review, *(plan.check or earlier)]))
        return Proposal(placed(mended, merged.kept), tuple(warnings), plan.answer, check)

    def _merged(self, plan: Plan, *, rerun_restated: bool = False) -> Merged:
        before = self._scope.state.last_round
        steps = before.steps.values() if before else ()
        completed = [step.spec for step in steps if step.status is StepStatus.COMPLETED]
        return merge(completed, plan, before.number if before else 0, rerun_restated=rerun_restated)

    async def _worth_running_again(self, merged: Merged) -> bool:
        """Say whether to run again the completed steps that a re-plan repeats, instead of keeping them.

        That is done only if the plan has nothing else in it, no follow-up asked for it, and those steps only
        read. The run would otherwise stop with nothing new to try.
        """
        state = self._scope.state
        before = state.last_round
        if (
            not before
            or state.follow_up_waiting
            or not merged.restated
            or len(merged.steps) > len(merged.kept)
        ):
            return False
        reading = {
            ReadResult.name,
            *(spec.name for spec in await self._scope.tools.specs(profile="full") if spec.read_only),
        }
        return all(_only_read(before.steps[step], reading) for step in merged.restated)

    async def _fallback(self, why: str) -> Proposal:
        """Give the plan for when the model gave no usable one: the whole goal as a single task."""
        agents = self._scope.settings.agents
        steps = [self._whole_goal(name, name) for name in agents] or [self._whole_goal("1", None)]
        proposal = await self._validated(Plan(steps=tuple(steps)))
        instead = "Each agent gets the whole goal." if agents else "One step gets the whole goal."
        fault = Fault("NO_USABLE_PLAN", f"The planner failed: {why} {instead}")
        return Proposal(proposal.steps, (fault,), check=proposal.check)

    def _whole_goal(self, step_id: str, assignee: str | None) -> Step:
        title = one_line(self._scope.state.goal, 60)
        return Step(id=step_id, title=title, task=self._scope.request, assignee=assignee)

    def _show_draft(self, plan: Plan) -> None:
        """Emit the part of the plan that the model has written so far, so that it can be drawn."""
        merged = self._merged(plan)
        number = len(self._scope.state.planned_rounds) + 1
        self._scope.journal.emit(PlanDrafted(number, placed(drawable(merged.steps), merged.kept)))


def as_written(steps: Sequence[Step], warnings: Sequence[Fault] = ()) -> Proposal:
    """Propose steps that no model wrote. They are never mended, so a fault in them is an error."""
    steps = [
        replace(step, dependencies=(*step.dependencies, step.for_each))
        if step.for_each and step.for_each not in step.dependencies
        else step
        for step in steps
    ]
    faults = find_faults(steps)
    if errors := [str(fault) for fault in faults if fault.code != DISCONNECTED_NODE]:
        raise UsageError("The plan cannot start.", "\n".join(errors))
    return Proposal(placed(steps), tuple(dict.fromkeys([*warnings, *faults])))


def _by_rules(goal: str) -> Plan:
    from dagtui.plan.rules import plan_by_rules

    return plan_by_rules(goal)


def _fatal_faults(proposal: Proposal) -> str:
    """Describe the faults that keep the plan from running. The text is empty if there are none."""
    return " ".join(str(fault) for fault in proposal.warnings if fault.code in FATAL)


def _only_read(step: StepState, reading_tools: set[str]) -> bool:
    uses = [use for each in (step, *step.children) for use in each.tool_uses_since_start()]
    return step.spec.run is None and all(use.tool in reading_tools for use in uses)
