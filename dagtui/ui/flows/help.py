"""The command palette, the list of keys, and the usage sheet."""

from collections.abc import Awaitable, Callable
from functools import partial

from textual.actions import parse
from textual.content import Content

from dagtui import figures
from dagtui.events import Usage
from dagtui.state import RunState
from dagtui.text import one_line
from dagtui.ui.actions import ACTIONS
from dagtui.ui.dialogs.dialog import Choice, LiveSheet, Palette, Sheet
from dagtui.ui.key_list import key_groups, named
from dagtui.ui.keys import key_label
from dagtui.ui.plan_pane import PlanPane
from dagtui.ui.run_screen import RunScreen

_KEYS_ONLY = {"palette", "interrupt", "step_up", "step_down", "step_left", "step_right", "cancel_connect"}
_COSTLIEST = 10


def _applies(node: RunScreen | PlanPane, action: str) -> bool:
    _, name, parameters = parse(action)
    return bool(node.check_action(name, parameters))


async def palette(screen: RunScreen) -> None:
    choices: list[Choice[Callable[[], Awaitable[object]]]] = []
    for action in screen.ACTIONS:
        if action.id not in _KEYS_ONLY and _applies(screen, action.binding().action):
            ways = [screen.app.key_label(action.binding()), action.command and f"/{action.command}"]
            choices.append(
                Choice(partial(screen.perform, action), action.title, " or ".join(filter(None, ways)))
            )
    for binding in named(screen.plan.BINDINGS):
        if binding.id not in _KEYS_ONLY and _applies(screen.plan, binding.action):
            title = f"Graph: {binding.tooltip or binding.description}".rstrip(".")
            choices.append(
                Choice(partial(_in_graph, screen, binding.action), title, screen.app.key_label(binding))
            )
    if chosen := await Palette("Commands", choices, filter="Type to find an action").ask():
        await chosen()


async def _in_graph(screen: RunScreen, action: str) -> None:
    screen.go_to(screen.plan)
    await screen.plan.run_action(action)


async def keys(screen: RunScreen) -> None:
    lines = [
        Content("Type a goal to start a run, and type again to steer it. !COMMAND runs in the shell."),
        Content.styled("The names on the right rebind a key, under [keys] in config.toml.", "$text-muted"),
    ]
    for group, bindings in key_groups().items():
        lines += [Content(""), Content.styled(group, "bold $text-accent")]
        for binding in bindings:
            action = ACTIONS.get(binding.id or "")
            command = f"/{action.command}" if action and action.command else ""
            key = " ".join(filter(None, [key_label(binding, screen.app.keymap, every=True), command]))
            does = (binding.tooltip or binding.description).rstrip(".")
            row = Content.assemble((f"{key:<12} ", "bold $text-primary"), f"{does[0].upper()}{does[1:]:<42} ")
            lines.append(row + Content.styled(binding.id or "", "$text-muted"))
    await Sheet("Keys", Content("\n").join(lines)).ask()


def _usage_row(name: str, usage: Usage, style: str = "") -> Content:
    numbers = f"{usage.input_tokens:>11,}{usage.output_tokens:>11,}{figures.cost(usage.cost):>14}"
    return (Content(one_line(name)).truncate(32, ellipsis=True, pad=True) + numbers).stylize(style or "none")


async def usage(screen: RunScreen) -> None:
    if run := screen.run:
        await LiveSheet("Usage", lambda: _usage_table(screen.run or run)).ask()
    else:
        screen.say("Nothing has been spent: this conversation has no run yet.")


def _usage_table(run: RunState) -> Content:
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
    for title, rows in sections.items():
        if rows:
            lines += [
                Content(""),
                Content.styled(title, "bold $text-accent"),
                *(_usage_row(*row) for row in rows),
            ]
    return Content("\n").join(lines)
