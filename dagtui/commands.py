"""Everything that a front end can ask of a session.

Like events, commands are tagged with a `type` and can be written as lines of JSON. Programs build them by
position, so a new field goes last and has a default.
"""

from typing import Any

import msgspec
from msgspec import Struct

from dagtui.events import Attachment, Choice
from dagtui.plan.model import Plan, Step


class _Command(Struct, frozen=True, tag_field="type", forbid_unknown_fields=True):
    """An unknown field is refused, because ignoring it would do something other than what was asked."""


class Steer(_Command, frozen=True, tag="steer"):
    """Send a follow-up. While a plan is held for review, this asks for a change to it in words."""

    text: str
    attachments: tuple[Attachment, ...] = ()


class ReplanNow(_Command, frozen=True, tag="replan_now"):
    """Stop the running steps that a follow-up is waiting for."""


class Cancel(_Command, frozen=True, tag="cancel"):
    """Cancel the live run, if there is one."""


class Pause(_Command, frozen=True, tag="pause"):
    """While a run is paused, no step and no model call starts."""

    paused: bool = True


class StopStep(_Command, frozen=True, tag="stop_step"):
    step: str


class MessageStep(_Command, frozen=True, tag="message_step"):
    step: str
    text: str


class RetryStep(_Command, frozen=True, tag="retry_step"):
    """Run a step of the latest round again, and all steps downstream. It may get a new task or model."""

    step: str
    task: str | None = None
    model: str | None = None


class Approve(_Command, frozen=True, tag="approve"):
    """Answer a request for approval. The step is told the `reason` for a refusal."""

    id: str
    choice: Choice
    reason: str = ""


class AnswerQuestion(_Command, frozen=True, tag="answer_question"):
    """Answer a step's question. Empty `text` leaves the choice to the agent."""

    id: str
    text: str


class AddCheck(_Command, frozen=True, tag="add_check"):
    """Give the live run one more command that must succeed after each round."""

    command: str


class EditPlan(_Command, frozen=True, tag="edit_plan"):
    """Record the user's edits to the held plan, so that a change asked for in words starts from them."""

    steps: tuple[Step, ...]


class StartPlan(_Command, frozen=True, tag="start_plan"):
    """Start the held plan as the user left it, kept steps included.

    `check` takes the place of the planner's checks for the whole round, unless it is None.
    """

    steps: tuple[Step, ...]
    check: tuple[str, ...] | None = None


class StartRun(_Command, frozen=True, tag="start_run"):
    """Start a run of a goal, or of a plan as it is written. A plan's own goal takes precedence.

    `inputs`, `yes`, `sample` and `schema` do what the options of those names do.
    """

    goal: str
    attachments: tuple[Attachment, ...] = ()
    plan: Plan | None = None
    inputs: dict[str, Any] = {}
    yes: tuple[str, ...] = ()
    sample: int | None = None
    schema: dict[str, Any] | str | None = None


class ResumeRun(_Command, frozen=True, tag="resume_run"):
    """Go on with a run that has stopped, by default the latest.

    With `retry` it goes on from that step. `raised_budget` doubles a budget that the run has spent.
    """

    run: str | None = None
    retry: RetryStep | None = None
    raised_budget: bool = False
    yes: tuple[str, ...] = ()
    sample: int | None = None


class UndoChanges(_Command, frozen=True, tag="undo_changes"):
    """Take back the file changes of a run of this conversation, by default the latest, or of one `step`.

    Without a `round`, the step is that of the latest round that has the id. What commands changed goes whole
    or not at all, unless `partial`. With a `path`, only the changes to that file go.
    """

    run: str | None = None
    step: str | None = None
    round: int | None = None
    partial: bool = False
    path: str | None = None


class RedoChanges(_Command, frozen=True, tag="redo_changes"):
    """Make again the changes that were undone. The fields are those of `UndoChanges`."""

    run: str | None = None
    step: str | None = None
    round: int | None = None
    partial: bool = False
    path: str | None = None


class LandChanges(_Command, frozen=True, tag="land_changes"):
    """Merge into the folder the changes that an isolated `step` ended with, whole or not at all.

    `run` is as for `UndoChanges`. Without a `round`, the step is the latest with this id that holds changes.
    """

    step: str
    run: str | None = None
    round: int | None = None


RunCommand = (
    Steer
    | ReplanNow
    | Cancel
    | Pause
    | StopStep
    | MessageStep
    | RetryStep
    | Approve
    | AnswerQuestion
    | AddCheck
    | EditPlan
    | StartPlan
)
"""The commands that act on the live run."""

Command = RunCommand | StartRun | ResumeRun | UndoChanges | RedoChanges | LandChanges


def to_json(command: Command) -> str:
    return msgspec.json.encode(command).decode()


def from_json(line: str | bytes) -> Command:
    """Read what `to_json` wrote. Raises ValueError, naming the field at fault, for anything else."""
    command: Command = msgspec.json.decode(line, type=Command)
    return command
