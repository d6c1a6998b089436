"""The command palette, and the list of keys."""

from collections.abc import Awaitable, Callable
from functools import partial

from textual.actions import parse
from textual.content import Content

from dagtui.ui.actions import ACTIONS
from dagtui.ui.dialogs.dialog import Choice, Palette, Sheet
from dagtui.ui.key_list import key_groups, named
from dagtui.ui.keys import key_label
from dagtui.ui.plan_pane import PlanPane
from dagtui.ui.run_screen import RunScreen

_KEYS_ONLY = {"palette", "interrupt", "step_up", "step_down", "step_left", "step_right", "cancel_connect"}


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
