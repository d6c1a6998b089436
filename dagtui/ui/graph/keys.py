"""The keys of the graph, in the order in which the bottom line offers those that apply."""

from textual.binding import Binding


def key(keys: str, id: str, hint: str, does: str, action: str = "") -> Binding:
    """Make a binding.

    One with no `hint` is not shown in the bottom line. Priority keeps fast keys in order.
    """
    return Binding(keys, action or id, hint or does, show=bool(hint), priority=True, tooltip=does, id=id)


ON_A_STEP = (
    key("r", "retry_step", "retry", "Retry the step and what follows it", "control('retry')"),
    key("e", "edit_step", "edit", "Edit the step's task or model", "control('edit')"),
    key("x", "stop_step", "stop step", "Stop the step", "control('stop')"),
    key("m", "message_step", "message", "Send the step a message", "control('message')"),
    key("u", "undo_step", "undo", "Undo its file changes, or a plan edit", "control('undo')"),
    key("L", "land_step", "land", "Merge the changes that the step holds", "control('land')"),
    key("y", "copy_step", "copy", "Copy the step's result", "control('copy')"),
)
PAUSE = key("p", "pause", "pause", "Pause or continue the run")

IN_THE_GRAPH = (
    key("up,k", "step_up", "", "Select the step above", "move('UP')"),
    key("down,j", "step_down", "", "Select the step below", "move('DOWN')"),
    key("left,h", "step_left", "", "Go left, or in a list to a dependency", "move('LEFT')"),
    key("right,l", "step_right", "", "Go right, or in a list to a dependent", "move('RIGHT')"),
    key("s", "start_plan", "start", "Start the plan under review", "control('start')"),
    key("enter", "open_step", "open", "Open the step"),
    key("a", "add_step", "add", "Add a step to the plan under review", "control('add')"),
    key("d", "delete_step", "delete", "Delete the step, in plan review", "control('delete')"),
    key("c", "connect_step", "connect", "Add or remove an edge from the step", "control('connect')"),
    key("C", "edit_checks", "checks", "Edit the checks of the plan under review", "control('checks')"),
    key("escape", "cancel_connect", "cancel", "Stop connecting", "control('cancel')"),
    key("o,space", "toggle_items", "items", "Open or close a fan-out's items"),
    *ON_A_STEP,
    key("f", "follow", "follow", "Follow the running steps"),
    key("left_square_bracket", "previous_round", "earlier round", "Show the previous round", "turn(-1)"),
    key("right_square_bracket", "next_round", "later round", "Show the next round", "turn(1)"),
    key("t", "timeline", "timeline", "Switch between graph and timeline"),
    key("z", "zoom", "zoom", "Zoom to the whole screen, and back"),
    PAUSE,
    key("slash", "find_step", "", "Find a step by its title or id"),
    key("pageup", "page_up", "", "Go up a page", "page(-1)"),
    key("pagedown", "page_down", "", "Go down a page", "page(1)"),
    key("home,g", "go_to_top", "", "Go to the top"),
    key("end,G", "go_to_bottom", "", "Go to the bottom"),
)
