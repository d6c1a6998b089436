"""Finding a step in a plan that is too long to look through."""

from collections.abc import Sequence

from dagtui.drawing.glyphs import Glyphs
from dagtui.state import RoundState
from dagtui.ui.dialogs.dialog import Choice, Palette

_MOST_LISTED = 100


class StepFinder(Palette[str]):
    """It matches titles, ids and statuses, so `failed` lists the failures."""

    def __init__(self, round_: RoundState, glyphs: Glyphs) -> None:
        choices: Sequence[Choice[str]] = [
            Choice(step.id, f"{glyphs.status[step.status]} {step.spec.label}", f"{step.id} · {step.status}")
            for step in round_.all_steps()
        ]
        super().__init__("Find a step", choices, filter="Type part of a title, an id or a status")

    def matching(self, typed: str) -> list[Choice[str]]:
        return super().matching(typed)[:_MOST_LISTED]
