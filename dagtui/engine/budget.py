"""The caps on what a run may spend."""

from msgspec.structs import replace

from dagtui import figures
from dagtui.errors import DagtuiError
from dagtui.settings.schema import RunSettings
from dagtui.state import RunState

NEAR = 0.8


class OverBudget(DagtuiError):
    """A cap was reached, so no new model call starts."""


def require_budget(state: RunState, limits: RunSettings) -> None:
    if reached := _cap_reached(state, limits, 1.0):
        spending, option = reached
        raise OverBudget(f"The budget is spent: {spending}.", f"To go on, resume with a higher {option}.")


def budget_warning(state: RunState, limits: RunSettings) -> tuple[str, str] | None:
    """Give the code and the message of what the user should know of the budget now."""
    if limits.max_cost is not None and state.usage.cost is None and not _warned(state, "PRICE_UNKNOWN"):
        return "PRICE_UNKNOWN", (
            "A model's price is unknown, so its calls do not count toward the cost cap. "
            "Set its input_price and output_price, or cap the tokens."
        )
    near = _cap_reached(state, limits, NEAR)
    if near and not _cap_reached(state, limits, 1.0) and not _warned(state, "BUDGET_NEAR"):
        return "BUDGET_NEAR", f"The budget is nearly spent: {near[0]}."
    return None


def doubled(state: RunState, limits: RunSettings) -> RunSettings:
    """Give the limits with each cap at twice itself, or twice what was spent if that is more."""
    return replace(
        limits,
        max_cost=limits.max_cost and 2 * max(limits.max_cost, state.known_cost),
        max_tokens=limits.max_tokens and 2 * max(limits.max_tokens, state.usage.tokens),
    )


def _cap_reached(state: RunState, limits: RunSettings, share: float) -> tuple[str, str] | None:
    """If this share of a cap is spent, give the spending in words and the option that raises the cap."""
    if limits.max_cost is not None and state.known_cost >= share * limits.max_cost:
        return f"{figures.cost(state.known_cost)} of {figures.cost(limits.max_cost)}", "--max-cost"
    if limits.max_tokens is not None and state.usage.tokens >= share * limits.max_tokens:
        return f"{state.usage.tokens:,} of {limits.max_tokens:,} tokens", "--max-tokens"
    return None


def _warned(state: RunState, code: str) -> bool:
    """Say whether the present attempt has given this warning."""
    attempt_began = state.resumed.seq if state.resumed else 0
    return any(warning.code == code and warning.seq > attempt_began for warning in state.warnings)
