"""What may be given with a goal or a plan: inputs, yeses, a sample and a schema."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from dagtui.errors import UsageError
from dagtui.events import RunStarted
from dagtui.plan.model import Plan, Step
from dagtui.text import one_line
from dagtui.tools.documents.formats import is_named_as_binary


def read_assignments(words: Sequence[str]) -> dict[str, str]:
    """Read inputs that were typed as NAME=VALUE."""
    values: dict[str, str] = {}
    for word in words:
        name, equals, value = word.partition("=")
        if not equals or not (name := name.strip()):
            raise UsageError(
                f'"{one_line(word, 80)}" sets no input.', "Write NAME=VALUE, as in month=2026-11."
            )
        if values.setdefault(name, value) != value:
            raise UsageError(f'The input "{one_line(name, 80)}" is given twice.', "Keep one of its values.")
    return values


def check_options(plan: Plan | None, options: Mapping[str, Any], *, ask: bool = False) -> None:
    """Refuse wrong `inputs` or `yes` before a model is looked for. The app will `ask` for missing inputs."""
    checked_yes(plan.steps if plan else (), options["yes"])
    _require_plan(plan, options.get("inputs", {}))
    if plan:
        from dagtui.plan.inputs import given_values, input_values

        (given_values if ask else input_values)(plan.inputs, options.get("inputs", {}))


def _require_plan(plan: Plan | None, inputs: Mapping[str, object]) -> None:
    if plan is None and inputs:
        raise UsageError("Only a plan file has inputs.", "Name one with --plan, or leave out --input.")


def with_inputs(start: RunStarted, plan: Plan | None, given: Mapping[str, object]) -> RunStarted:
    """Settle the inputs' values, and fill in the goal. The steps are filled in when their round is made."""
    _require_plan(plan, given)
    if plan is None:
        return start
    from dagtui.plan.inputs import filled, filled_step, input_values
    from dagtui.plan.step_options import check_saves

    values = input_values(plan.inputs, given)
    check_saves(saving := [filled_step(step, values) for step in plan.steps if step.save])
    for step in saving:
        if is_named_as_binary(step.save or ""):
            raise UsageError(
                f'Step "{step.id}" would save text as {step.save}, which no program could then open.',
                "Save a .csv, .json or .md file, and convert it with a command in a later step.",
            )
    if not values:
        return start
    goal = filled(start.goal, values)
    return replace(start, goal=goal, inputs=values, declared_inputs=plan.inputs, written_goal=start.goal)


def checked_yes(steps: Sequence[Step], yes: Sequence[str]) -> tuple[str, ...]:
    """A yes for a misspelt step would do nothing, and the user would learn that only at the run's end."""
    names = (yes,) if isinstance(yes, str) else tuple(yes)
    asking = [step.id for step in steps if step.confirm]
    if (unknown := next((name for name in names if name not in asking), None)) is not None:
        from dagtui.plan.validate import quoted

        cure = (
            f"The steps that do are: {', '.join(asking)}." if asking else "No step does, so leave out --yes."
        )
        raise UsageError(f"There is no step {quoted(unknown)} that asks for a yes.", cure)
    return names


def checked_sample(sample: int | None) -> int | None:
    if sample is not None and sample < 1:
        raise UsageError("A sample needs at least one item.", "Give a number such as 3.")
    return sample


def answer_schema(written: object, folder: Path) -> dict[str, Any] | None:
    """Read the schema of a run's answer, which may be given in any way that a step's may."""
    if written is None:
        return None
    from dagtui.plan.schemas import read_schema

    try:
        return read_schema(written, folder)
    except UsageError as error:
        raise UsageError(f"The answer's schema cannot be used. {error.cause}", error.cure) from error
