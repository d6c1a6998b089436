"""What a run is asked to do: the checks on a goal, and what a goal or a plan needs before it can start."""

from collections.abc import Collection

from dagtui.errors import UsageError
from dagtui.plan.model import Plan, Step
from dagtui.state import RunState

GOAL_LIMIT = 1_000_000


def check_message(text: str, what: str = "goal") -> None:
    if not text.strip():
        raise UsageError(f"The {what} is empty.", "Say what you want done.")
    if len(text.encode(errors="replace")) > GOAL_LIMIT:
        raise UsageError(
            f"The {what} is over the limit of 1 MB.", "Put the long text in a file, and name the file."
        )


def steps_to_run(plan: Plan | None, agents: Collection[str]) -> tuple[Step, ...]:
    """Give a plan's steps. A program loads a plan without the settings, so its assignees are checked now."""
    if plan is None:
        return ()
    from dagtui.plan.file_parser import with_known_assignees

    return with_known_assignees(plan.steps, agents)


def steps_need_model(plan: Plan | None) -> bool:
    """Say whether planning or running the steps takes a model. Only a plan of commands does without."""
    return plan is None or any(step.run is None for step in plan.steps)


def needs_model(plan: Plan | None) -> bool:
    """Say whether any part of a run takes a model. A plan that has a goal is judged by one."""
    return steps_need_model(plan) or bool(plan and plan.goal)


def written_plan(run: RunState) -> Plan | None:
    """Give the plan file that a run started from, or None if it started from a goal."""
    start = run.start
    return (
        Plan(steps=start.steps, goal=start.goal if start.judged else None, check=start.check)
        if start.from_file
        else None
    )
