"""The sheet of a run's tokens and cost, with its conversation's total."""

from textual.content import Content

from dagtui import figures
from dagtui.events import Usage
from dagtui.state import RunState
from dagtui.text import one_line
from dagtui.ui.dialogs.dialog import LiveSheet
from dagtui.ui.run_screen import RunScreen

_COSTLIEST = 10


def _usage_row(name: str, usage: Usage, style: str = "") -> Content:
    numbers = f"{usage.input_tokens:>11,}{usage.output_tokens:>11,}{figures.cost(usage.cost):>14}"
    return (Content(one_line(name)).truncate(32, ellipsis=True, pad=True) + numbers).stylize(style or "none")


async def usage(screen: RunScreen) -> None:
    if run := screen.run:
        others = await screen.usage_of_other_runs(run)
        await LiveSheet("Usage", lambda: _usage_table(screen.run or run, others)).ask()
    else:
        screen.say("Nothing has been spent: this conversation has no run yet.")


def _usage_table(run: RunState, others: list[Usage]) -> Content:
    steps = [step for round_ in run.rounds for step in round_.steps.values() if not step.spec.kept]
    steps.sort(key=lambda step: -step.usage.tokens)
    sections = {
        "By role": list(run.usage_by_role.items()),
        "By agent": list(run.usage_by_agent.items()),
        "Costliest steps": [
            (step.spec.label, step.usage) for step in steps[:_COSTLIEST] if step.usage.tokens
        ],
    }
    lines = [
        Content.styled(f"{'':<32}{'tokens in':>11}{'out':>11}{'cost':>14}", "$text-muted"),
        _usage_row("This run", run.usage, "bold"),
    ]
    if run.usage_of_compacting.tokens:
        lines.append(_usage_row("of which to fit the window", run.usage_of_compacting))
    if others:
        lines.append(
            _usage_row(f"This conversation, {len(others) + 1:,} runs", sum(others, run.usage), "bold")
        )
    for title, rows in sections.items():
        if rows:
            lines += [
                Content(""),
                Content.styled(title, "bold $text-accent"),
                *(_usage_row(*row) for row in rows),
            ]
    return Content("\n").join(lines)
