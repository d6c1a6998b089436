"""The table of the app's actions.

The key bindings, the palette, the `/` commands and the help all read it.
"""

from msgspec import Struct
from textual.binding import Binding

UNBOUND = "unbound:"


class Action(Struct, frozen=True):
    """`id` is the action's name under `[keys]` in the settings.

    It runs the function `flow`, written "module:function" within `flows`, or else the screen's method
    `action_<id>`. `command` is its name after a `/`, and `argument` says what may follow that name.
    """

    id: str
    title: str
    key: str = ""
    command: str = ""
    argument: str = ""
    flow: str = ""

    def binding(self, *, priority: bool = True) -> Binding:
        # An action with no default key still needs a binding, so that the user can give it a key.
        key = self.key or UNBOUND + self.id
        action = f"flow({self.id!r})" if self.flow else self.id
        return Binding(key, action, self.title, show=False, priority=priority, id=self.id)


ANYWHERE = (
    Action("approve", "Answer what waits, or see the next", "ctrl+y"),
    Action("interrupt", "Copy, else clear the prompt, else cancel", "ctrl+c"),
    Action("quit", "Quit", "ctrl+q", "quit"),
)
BACK = Action("back", "Close what is open; twice cancels the run", "escape")
VIEWING = (
    Action("next_pane", "Go to the next pane", "tab"),
    Action("previous_pane", "Go to the previous pane", "shift+tab"),
    Action("palette", "Find any action", "ctrl+p", flow="help:palette"),
    Action("copy_answer", "Copy the answer", command="copy", flow="clipboard:answer"),
    Action("copy_code", "Copy a code block", flow="clipboard:code"),
    Action("usage", "Show tokens and cost in detail", command="usage", flow="usage:usage"),
    Action("theme", "Change the theme", command="theme", argument="NAME", flow="appearance:theme"),
    Action("ascii", "Switch ASCII mode on or off", flow="appearance:ascii_mode"),
    Action("help", "Show the keys", "f1", "help", flow="help:keys"),
)
CONVERSING = (
    Action("new", "Start a new conversation", "ctrl+n", "new", flow="conversations:new"),
    Action("history", "Open a past conversation", "ctrl+r", "history", "TEXT", "conversations:browse"),
    Action("runs", "Open an earlier run of this conversation", command="runs", flow="earlier_runs:browse"),
    Action(
        "check", "Add a command that must succeed", command="check", argument="COMMAND", flow="checks:add"
    ),
    Action("model", "Choose the models", command="model", argument="NAME", flow="models:pick"),
    Action("set_up", "Set up a model or a key", flow="set_up:choose"),
    Action("new_key", "Replace the key that was refused", flow="resuming:replace_key"),
    Action(
        "permissions",
        "Choose what steps may do unasked",
        "",
        "permissions",
        "MODE",
        "permissions:choose_mode",
    ),
    Action("review", "Switch plan review on or off", command="review", flow="permissions:review"),
    Action("trust", "Trust this workspace's own settings", flow="trust:trust_workspace"),
    Action("cancel", "Cancel the run"),
    Action("replan_now", "Stop the running steps and re-plan now"),
    Action("run_plan", "Run a plan file", command="run", argument="NAME", flow="plans:run_plan"),
    Action("resume", "Resume the run", command="resume", flow="resuming:resume"),
    Action("diff", "Show the run's file changes", command="diff", flow="changes:show_diff"),
    Action("undo", "Undo the run's file changes", command="undo", flow="changes:undo_run"),
    Action("redo", "Redo the file changes that were undone", command="redo", flow="changes:redo_run"),
    Action(
        "export", "Export the run to a file", command="export", argument="FORMAT", flow="export:export_run"
    ),
    Action("compact", "Summarise the conversation so far", "", "compact", "FOCUS", "typed_commands:compact"),
    Action(
        "init", "Write an AGENTS.md for this folder", command="init", flow="typed_commands:write_instructions"
    ),
    Action("freeze", "Freeze the plan to a plan file", flow="export:freeze"),
    Action("editor", "Write the message in $EDITOR", "ctrl+g", flow="editor:write"),
)
PROMPTING = (
    Action("send", "Send a goal, or mid-run a follow-up", "enter"),
    Action("newline", "Start a new line", "shift+enter,ctrl+j"),
    Action("chat_up", "Scroll the chat up", "pageup"),
    Action("chat_down", "Scroll the chat down", "pagedown"),
)
REPLAYING = (
    Action("play", "Pause or play the recording", "space"),
    Action("forward", "Step to the next thing that happened", "full_stop"),
    Action("backward", "Step back", "comma"),
    Action("faster", "Play faster", "plus,equals_sign"),
    Action("slower", "Play slower", "minus"),
    Action("restart", "Play from the start", "0"),
    Action("skip", "Skip to the end", "dollar_sign"),
)
APPROVING = (
    Action("allow_once", "Allow once", "y"),
    Action("allow_run", "Allow for this run", "r"),
    Action("allow_conversation", "Allow for this conversation", "c"),
    Action("allow_always", "Always allow in this folder", "a"),
    Action("use_sandbox", "Use the sandbox from now on", "s"),
    Action("try_sample", "Try a few of a fan-out's items first", "t"),
    Action("refuse", "Refuse", "n"),
)
BROWSING = (
    Action("rename", "Rename the conversation", "f2"),
    Action("delete", "Delete the conversation", "ctrl+d"),
)
ACTIONS = {action.id: action for action in (*ANYWHERE, BACK, *VIEWING, *CONVERSING, *PROMPTING, *REPLAYING)}
COMMANDS = {action.command: action for action in (*CONVERSING, *VIEWING, *ANYWHERE) if action.command}
# The names that other agents have for the same things.
COMMANDS |= {"clear": ACTIONS["new"], "cost": ACTIONS["usage"], "exit": ACTIONS["quit"]}
