"""Everything that a user can tell a run."""

from msgspec import Struct

from dagtui.events import Attachment, Choice
from dagtui.plan.model import Step


class Steer(Struct, frozen=True):
    """A follow-up. While a plan is held for review, this asks for a change in words."""

    text: str
    attachments: tuple[Attachment, ...] = ()


class ReplanNow(Struct, frozen=True):
    """Stop the running steps that a follow-up waits for."""


class Cancel(Struct, frozen=True):
    pass


class Pause(Struct, frozen=True):
    """While paused, no step and no model call starts."""

    paused: bool = True


class StopStep(Struct, frozen=True):
    step: str


class MessageStep(Struct, frozen=True):
    step: str
    text: str


class RetryStep(Struct, frozen=True):
    """Run a step of the last round again, and all that lies downstream; with a new task or model if given."""

    step: str
    task: str | None = None
    model: str | None = None


class Approve(Struct, frozen=True):
    """Answer a question in the approval queue. A refusal's `reason` goes back to the step."""

    id: str
    choice: Choice
    reason: str = ""


class EditPlan(Struct, frozen=True):
    """Note the user's edits to the held plan, so that a change asked for in words starts from them."""

    steps: tuple[Step, ...]


class StartPlan(Struct, frozen=True):
    """Start the held plan as the user left it, kept steps included."""

    steps: tuple[Step, ...]


Command = (
    Steer | ReplanNow | Cancel | Pause | StopStep | MessageStep | RetryStep | Approve | EditPlan | StartPlan
)
