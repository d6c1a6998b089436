"""Every key of every pane, in the groups that the help shows."""

from collections.abc import Iterable

from textual.binding import Binding, BindingType

from dagtui.ui import actions
from dagtui.ui.chat.pane import ChatPane
from dagtui.ui.detail.screen import StepScreen
from dagtui.ui.graph.pane import PlanPane


def named(bindings: Iterable[BindingType]) -> list[Binding]:
    return [binding for binding in bindings if isinstance(binding, Binding) and binding.id]


def key_groups() -> dict[str, list[Binding]]:
    graph = named(PlanPane.BINDINGS)
    shared = {binding.id for binding in graph}
    everywhere = (*actions.WATCHING, actions.BACK, *actions.ANYWHERE)
    return {
        "Prompt": [action.binding() for action in actions.PROMPTING],
        "Everywhere": [action.binding() for action in everywhere],
        "Conversation": [action.binding() for action in actions.CONVERSING],
        "Graph": graph,
        "Step detail": [binding for binding in named(StepScreen.BINDINGS) if binding.id not in shared],
        "Chat": named(ChatPane.BINDINGS),
        "Approval": [action.binding() for action in actions.APPROVING],
        "History": [action.binding() for action in actions.BROWSING],
        "Replay": [action.binding() for action in actions.REPLAYING],
    }


def action_names() -> set[str]:
    return {binding.id for group in key_groups().values() for binding in group if binding.id}
