"""Making calls to these servers with the real client."""

from dagtui.messages import Message
from dagtui.models.protocol import Form, Request, Watcher
from dagtui.settings.schema import Deployment
from dagtui.tools.protocol import ToolSpec

READ_FILE = ToolSpec(
    "read_file",
    "Read a file.",
    {
        "type": "object",
        "properties": {"path": {"type": "string"}, "limit": {"type": "integer"}},
        "required": ["path"],
    },
)
PLAN = ToolSpec(
    "submit_plan",
    "Give the plan.",
    {
        "type": "object",
        "properties": {"steps": {"type": "array", "items": {"type": "object"}}, "answer": {"type": "string"}},
    },
)


def deployment(server, **fields):
    usual = {"model": server.model, "api_base": server.api_base, "transport": server.transport}
    return Deployment(**usual | fields)


def asking(*messages, call="step:a", role="smart", tools=(), form=Form.FREE, tools_allowed=True):
    turns = [Message.of("user", turn) if isinstance(turn, str) else turn for turn in messages or ["Hello"]]
    return Request(call, role, tuple(turns), tuple(tools), form, tools_allowed)


class Heard(Watcher):
    """Keeps what a screen would show: `shown` is the text that has not been withdrawn."""

    def __init__(self):
        self.shown = ""
        self.streamed_arguments = ""
        self.reasons = []
        self.delays = []
        self.warnings = []
        self.queueing = []
        self.usages = []

    def text(self, delta):
        self.shown += delta

    def arguments(self, delta):
        self.streamed_arguments += delta

    def retrying(self, reason, delay):
        self.shown = self.streamed_arguments = ""
        self.reasons.append(reason)
        self.delays.append(delay)

    def image_left_out(self, text):
        self.warnings.append(text)

    def queued(self, waiting):
        self.queueing.append(waiting)

    def spent(self, model, usage):
        self.usages.append(usage)
