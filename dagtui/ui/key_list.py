"""Every key of every pane, in the groups that the help shows."""

from collections.abc import Iterable, Mapping

from textual.binding import Binding, BindingType

from dagtui.ui import actions
from dagtui.ui.changes.keys import IN_THE_CHANGES
from dagtui.ui.chat.pane import ChatPane
from dagtui.ui.detail.screen import StepScreen
from dagtui.ui.plan_pane import PlanPane

# These keys work across the main screen, so they compete with those of each of its panes.
_SCREEN_WIDE = {"Everywhere", "Conversation"}
_MAIN_SCREEN = {*_SCREEN_WIDE, "Prompt", "Graph", "Chat", "Replay"}


def named(bindings: Iterable[BindingType]) -> list[Binding]:
    return [binding for binding in bindings if isinstance(binding, Binding) and binding.id]


def key_groups() -> dict[str, list[Binding]]:
    graph = named(PlanPane.BINDINGS)
    shared = {binding.id for binding in graph}
    everywhere = (*actions.VIEWING, actions.BACK, *actions.ANYWHERE)
    return {
        "Prompt": [action.binding() for action in actions.PROMPTING],
        "Everywhere": [action.binding() for action in everywhere],
        "Conversation": [action.binding() for action in actions.CONVERSING],
        "Graph": graph,
        "Step detail": [binding for binding in named(StepScreen.BINDINGS) if binding.id not in shared],
        "Changes": [binding for binding in IN_THE_CHANGES if binding.id not in shared],
        "Chat": named(ChatPane.BINDINGS),
        "Approval": [action.binding() for action in actions.APPROVING],
        "History": [action.binding() for action in actions.BROWSING],
        "Replay": [action.binding() for action in actions.REPLAYING],
    }


def without_clashes(keymap: Mapping[str, str]) -> dict[str, str]:
    """Extend the user's keymap, so that an action loses a default key that the user gave to another."""
    bindings = [
        (group, str(one.id), one.key.split(",")) for group, some in key_groups().items() for one in some
    ]
    taken = [
        (group, key)
        for group, name, usual in bindings
        for key in (keymap[name].split(",") if name in keymap else ())
        if key not in usual
    ]
    settled = dict(keymap)
    for group, name, usual in bindings:
        lost = {key for other, key in taken if key in usual and _compete(group, other)}
        if lost and name not in keymap:
            settled[name] = ",".join(key for key in usual if key not in lost) or actions.UNBOUND + name
    return settled


def _compete(*groups: str) -> bool:
    both = set(groups)
    return len(both) == 1 or bool(both <= _MAIN_SCREEN and both & _SCREEN_WIDE)


def action_names() -> set[str]:
    return {binding.id for group in key_groups().values() for binding in group if binding.id}
