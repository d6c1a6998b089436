"""The text around the graph: its title, its count of steps, and the placeholder when there is no graph."""

from collections import Counter

from dagtui.drawing.glyphs import Glyphs
from dagtui.drawing.ink import Ink, Span
from dagtui.events import Phase, StepStatus
from dagtui.figures import counted
from dagtui.state import RoundState, RunState

_SKETCH = """\
      ╭─────╮      .
      ╰──┬──╯      .
   ╭─────┴─────╮   .
╭──▼──╮     ╭──▼──╮.
╰──┬──╯     ╰──┬──╯.
   ╰─────┬─────╯   .
      ╭──▼──╮      .
      ╰─────╯      ."""
_ROOM_FOR_A_SKETCH = 14

Words = list[tuple[str, str]]
"""Pieces of text, each with its style."""


def heading(run: RunState, round_: RoundState, *, timeline: bool) -> str:
    parts = ["Timeline" if timeline else "Review the plan" if round_.held else "Plan"]
    if round_.number < len(run.rounds):
        parts.append(f"round {round_.number} of {len(run.rounds)}")
    elif round_.number > 1:
        parts.append(f"round {round_.number}")
    return " · ".join(parts)


def tally(run: RunState, round_: RoundState) -> Words:
    if round_.draft:
        return [(counted(len(round_.steps), "step") + ("" if round_.held else " so far"), "$text-muted")]
    count = Counter(step.status for step in round_.steps.values())
    words = [("paused", "bold $text-warning")] if run.paused else []
    if count[StepStatus.FAILED]:
        words.append((f"{count[StepStatus.FAILED]:,} failed", "$text-error"))
    done = count[StepStatus.COMPLETED]
    tone = "$text-success" if done == len(round_.steps) else "$text-muted"
    words.append((f"{done:,} of {len(round_.steps):,} done", tone))
    if run.proof and round_ is run.last_round:
        proof = "not checked" if run.proof == "judged" and not run.start.judged else run.proof
        words.append((proof, "$text-success" if run.proof == "checked" else "$foreground"))
    return words


def notice(run: RunState | None, glyphs: Glyphs, now: float, height: int) -> list[list[Span]]:
    if run and run.running and run.phase in (None, Phase.PLANNING):
        return [[Span(glyphs.spinner(now), Ink.RUNNING), Span(" Planning", Ink.MUTED)]]
    if run:
        return [[Span("This run has no steps.", Ink.MUTED)]]
    sketch = [[Span(line.removesuffix("."), Ink.EDGE)] for line in _SKETCH.split("\n")]
    key = [
        Span(glyphs.status[StepStatus.PENDING], Ink.MUTED), Span(" waits   ", Ink.MUTED),
        Span(glyphs.spinner(0.2), Ink.RUNNING), Span(" runs   ", Ink.MUTED),
        Span(glyphs.asking, Ink.WARNING), Span(" asks   ", Ink.MUTED),
        Span(glyphs.status[StepStatus.COMPLETED], Ink.COMPLETED), Span(" done   ", Ink.MUTED),
        Span(glyphs.status[StepStatus.FAILED], Ink.FAILED), Span(" failed", Ink.MUTED),
    ]  # fmt: skip
    words = [[Span("The plan is drawn here as it is made.", Ink.MUTED)], [], key]
    return [*sketch, [], *words] if height >= _ROOM_FOR_A_SKETCH else words
