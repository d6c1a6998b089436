"""Asking for the inputs that a plan was not given."""

from collections.abc import Mapping

from dagtui.plan.inputs import given_values, missing_inputs
from dagtui.plan.model import Plan
from dagtui.ui.dialogs.dialog import TextDialog


async def ask_for_missing(plan: Plan, given: Mapping[str, object]) -> dict[str, str] | None:
    """Give the inputs with those that were missing. Give None if the user closes one of the questions."""
    values = given_values(plan.inputs, given)
    missing = missing_inputs(plan.inputs, values)
    for number, each in enumerate(missing, 1):
        title = f"Input: {each.name}" + (f" · {number} of {len(missing)}" if missing[1:] else "")
        answer: str | None = ""
        while answer == "":
            answer = await TextDialog(title, each.description or "The plan needs a value for this.").ask()
        if answer is None:
            return None
        values[each.name] = answer
    return values
