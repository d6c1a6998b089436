"""Everything that happens in a run. The screen, the history and `--json` all read these and nothing else.

Events are stored and scripts parse them: add types and defaulted fields freely, and change nothing.
"""

from collections.abc import Callable, Iterator
from enum import StrEnum
from typing import Any, Literal, TypeVar

import msgspec
from msgspec import Struct

from dagtui.messages import Image, Message
from dagtui.plan.model import Fault, Input, Isolation, PlannedStep, Step
from dagtui.redaction import hide_keys, may_hold_key


class StepStatus(StrEnum):
    """A step ends in one of the last four."""

    PENDING = "pending"
    RUNNING = "running"
    COMPLETED = "completed"
    FAILED = "failed"
    SKIPPED = "skipped"
    CANCELLED = "cancelled"


class RunStatus(StrEnum):
    """No event carries the first two: an interrupted run is one whose process died."""

    RUNNING = "running"
    INTERRUPTED = "interrupted"
    ACHIEVED = "achieved"
    NOT_ACHIEVED = "not_achieved"
    FAILED = "failed"
    OVER_BUDGET = "over_budget"
    CANCELLED = "cancelled"


class Phase(StrEnum):
    PLANNING = "planning"
    REVIEWING = "reviewing"
    EXECUTING = "executing"
    ANALYSING = "analysing"
    ANSWERING = "answering"


class Decision(StrEnum):
    """What follows a round."""

    REPLAN_FOR_USER = "replan_for_user"
    ANSWER = "answer"
    STOP_OUT_OF_ROUNDS = "stop_out_of_rounds"
    STOP_CONFIDENT = "stop_confident"
    STOP_FIXED_PLAN = "stop_fixed_plan"
    STOP_NOTHING_NEW = "stop_nothing_new"
    STOP_WAITING = "stop_waiting"
    REPLAN = "replan"


class Choice(StrEnum):
    """An answer to a question in the approval queue."""

    ONCE = "once"
    RUN = "run"
    ALWAYS = "always"
    REFUSE = "refuse"
    CONVERSATION = "conversation"
    SAMPLE = "sample"


# The key of a plan file, or the option, that kept a step from completing.
Cause = Literal["confirm", "sample", "when", "save"]


class ChangeKind(StrEnum):
    """What a command did to a path. FOLDER is a new folder that holds nothing."""

    CREATED = "created"
    EDITED = "edited"
    DELETED = "deleted"
    LINK = "link"
    MODE = "mode"
    FOLDER = "folder"


class Usage(Struct, frozen=True):
    """Tokens and their cost in USD, which is None when any price is unknown."""

    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = 0.0

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        cost = None if self.cost is None or other.cost is None else self.cost + other.cost
        return Usage(self.input_tokens + other.input_tokens, self.output_tokens + other.output_tokens, cost)


class Savings(Struct, frozen=True):
    """How many `steps` were taken from the cache, with the `usage` and the `seconds` that they once took."""

    steps: int = 0
    usage: Usage = Usage()
    seconds: float = 0.0


class Attachment(Struct, frozen=True):
    """A file that the user sent with a message. A picture has its `image`, and `content` only says so.

    Of a file that was `cut`, `content` is only the start. What was `piped` is in no file.
    """

    path: str
    content: str
    image: Image | None = None
    cut: bool = False
    piped: bool = False


class Event(Struct, frozen=True, kw_only=True, tag_field="type"):
    """The engine sets `seq` and `time` as it gives an event out."""

    seq: int = 0
    time: float = 0.0


Listener = Callable[[Event], None]


class RunStarted(Event, frozen=True, tag="run_started"):
    """`settings` is what a resume needs.

    A run `from_file` runs `steps`, is `judged` if it has a goal, and has the `warnings` of reading the file.
    """

    run: str
    conversation: str
    goal: str
    workspace: str = ""
    attachments: tuple[Attachment, ...] = ()
    settings: dict[str, Any] = {}
    from_file: bool = False
    steps: tuple[Step, ...] = ()
    judged: bool = True
    warnings: tuple[Fault, ...] = ()
    check: tuple[str, ...] = ()
    isolation: Isolation | None = None
    inputs: dict[str, str] = {}
    declared_inputs: tuple[Input, ...] = ()
    written_goal: str | None = None
    yes: tuple[str, ...] = ()
    sample: int | None = None
    schema: dict[str, Any] | None = None
    snapshots: bool = False


class RunResumed(Event, frozen=True, tag="run_resumed"):
    run: str
    settings: dict[str, Any] = {}
    yes: tuple[str, ...] = ()
    sample: int | None = None


class PhaseEntered(Event, frozen=True, tag="phase"):
    round: int
    phase: Phase


class PlanDrafted(Event, frozen=True, tag="plan_draft"):
    """A plan that is still streaming or, if `held`, one that waits for the user's review."""

    round: int
    steps: tuple[PlannedStep, ...]
    held: bool = False
    warnings: tuple[Fault, ...] = ()
    check: tuple[str, ...] = ()


class PlanMade(Event, frozen=True, tag="plan"):
    """`check` is the planner's for the whole round.

    `edited_checks` are those that the user wrote in review.
    """

    round: int
    steps: tuple[PlannedStep, ...]
    warnings: tuple[Fault, ...] = ()
    check: tuple[str, ...] = ()
    edited_checks: tuple[str, ...] = ()


class StepEvent(Event, frozen=True):
    """Something that happened to one step, or to one child of a fan-out."""

    round: int
    step: str


class StepStarted(StepEvent, frozen=True, tag="step"):
    """`given` is exactly what the step's agent was told. A command or a fan-out has no `model`.

    A step that is `continued` goes on from the last turn of an attempt that was cut off. One that is
    `isolated` works in a private copy of the folder.
    """

    model: str | None = None
    assignee: str | None = None
    given: str = ""
    event: Literal["started"] = "started"
    continued: bool = False
    isolated: bool = False


class StepIterated(StepEvent, frozen=True, tag="step"):
    """A tool call returned. `sources` are the addresses that its output came from.

    `confined` says that its command ran in the sandbox, which the user may have chosen after the call began.
    """

    tool: str
    arguments: dict[str, Any]
    output: str
    call: str = ""
    failed: bool = False
    exit_code: int | None = None
    sources: tuple[str, ...] = ()
    event: Literal["iteration"] = "iteration"
    confined: bool = False


class StepCompleted(StepEvent, frozen=True, tag="step"):
    status: StepStatus
    result: str | None = None
    error: str | None = None
    blocked_by: str | None = None
    usage: Usage = Usage()
    event: Literal["completed"] = "completed"
    cached: bool = False
    cause: Cause | None = None


class CacheHit(StepEvent, frozen=True, tag="cache_hit"):
    """The step takes the result that it gave in an earlier `run`, where it took `usage` and `seconds`.

    `record` says what its tools did then, and `sources` are the addresses that it read.
    """

    run: str
    usage: Usage
    seconds: float
    record: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()


class CacheMissed(StepEvent, frozen=True, tag="cache_miss"):
    """The step has a result from an earlier run, which cannot be used for this `reason`."""

    reason: str


class StepText(StepEvent, frozen=True, tag="step_text"):
    text: str


class MessageAdded(StepEvent, frozen=True, tag="message"):
    """One more message was said to the step's model, or by it."""

    message: Message


class MessagesReplaced(StepEvent, frozen=True, tag="messages_replaced"):
    """The step's messages outgrew its model's window, and these shorter ones take their place."""

    messages: tuple[Message, ...]


class StepMessaged(StepEvent, frozen=True, tag="step_message"):
    text: str


class FannedOut(StepEvent, frozen=True, tag="fan_out"):
    """The step became one child, `<step>[1]` and on, for each item."""

    items: tuple[str, ...]


class Projected(StepEvent, frozen=True, tag="projection"):
    """A fan-out has `done` a sample of its items. Those `left` should take this `usage` and these `seconds`.

    The figures come from the `measured` items, which are those done that did not come from the cache.
    """

    done: int
    measured: int
    left: int
    usage: Usage
    seconds: float


class ToolStarted(StepEvent, frozen=True, tag="tool_started"):
    """`confined` says that the call is a command that will run in the sandbox."""

    call: str
    tool: str
    arguments: dict[str, Any]
    confined: bool = False


class ToolOutput(StepEvent, frozen=True, tag="tool_output"):
    """More live output of a call that has not returned, or of the background command that it started."""

    call: str
    text: str


class FileChanged(StepEvent, frozen=True, tag="file_changed"):
    """`before` and `after` are SHA-256 digests of the contents; a new file has no `before`.

    A change that a command made, or that landed from a private copy, names the `record` that holds it.
    """

    path: str
    diff: str
    added: int
    removed: int
    before: str | None
    after: str
    by: Literal["tool", "command"] = "tool"
    record: str = ""


class TreeChanged(Event, frozen=True, tag="tree_changed"):
    """A command deleted something, or changed a link, a mode or a folder, or no `step` can be named for it.

    `record` is that of the `changes_recorded` event before it.
    """

    round: int
    step: str | None
    path: str
    kind: ChangeKind
    record: str = ""
    diff: str = ""
    added: int = 0
    removed: int = 0


class ChangesRecorded(Event, frozen=True, tag="changes_recorded"):
    """Commands changed so many `files`, and `record` names what undo needs. An event for each follows.

    Past the first 100 they have no event, and are counted in `unlisted`. `repeated` corrects a sum of paths
    and `unlisted` for the files that it would count twice. With no `step`, the changes were made by some of
    the `candidates`. `uncovered` names some paths that changed in a way that cannot be undone.
    A landing gives one too, and it is `by` "tool" if the step's file tools made all that landed.
    """

    round: int
    step: str | None
    record: str
    files: int
    unlisted: int = 0
    repeated: int = 0
    candidates: tuple[str, ...] = ()
    uncovered: tuple[str, ...] = ()
    by: Literal["tool", "command"] = "command"


class CopyChanged(StepEvent, frozen=True, tag="copy_changed"):
    """The step's private copy now differs from the folder in so many `files`. `record` holds those changes.

    `paths` are the first 100 of the files, `written` are those of them that file tools wrote, and `added` and
    `removed` count their lines.
    """

    record: str
    files: int
    paths: tuple[str, ...] = ()
    written: tuple[str, ...] = ()
    added: int = 0
    removed: int = 0


class ChangesHeld(CopyChanged, frozen=True, tag="changes_held"):
    """The step is ending with changes that did not land. `diff` shows them, or their start."""

    diff: str = ""


class LandingStarted(StepEvent, frozen=True, tag="landing_started"):
    """The step has its result, and its changes are next in line to be merged into the folder."""


class LandingConflict(StepEvent, frozen=True, tag="landing_conflict"):
    """The step's changes to these `paths` conflict with the folder, and its agent is to resolve that."""

    paths: tuple[str, ...]


class StepLanded(StepEvent, frozen=True, tag="step_landed"):
    """The changes that `record` held are in the folder. `paths` are the first 100 of so many `files`."""

    paths: tuple[str, ...]
    files: int = 0
    record: str = ""


class UndoEvent(Event, frozen=True):
    """The user undid or redid changes of `run`. This may follow `run_finished`, and opens no new attempt.

    `changes` are the `seq` numbers of the events that it applies to. Where that is only `partly` so for a
    record, the paths that were left are given with its number. `restored` are the first 100 files that were
    written, `refused` says why others were left, and `report` says all this in words.
    """

    run: str
    changes: tuple[int, ...]
    restored: tuple[str, ...] = ()
    refused: dict[str, str] = {}
    report: str = ""
    partly: tuple[tuple[int, tuple[str, ...]], ...] = ()


class ChangesUndone(UndoEvent, frozen=True, tag="changes_undone"):
    pass


class ChangesRedone(UndoEvent, frozen=True, tag="changes_redone"):
    pass


class ApprovalAsked(StepEvent, frozen=True, tag="approval_asked"):
    """Reads as "<step> wants to <action>: <target>". `rules` is what a lasting yes would allow.

    `offers_sandbox` says that the question is about a command, and that the sandbox mode works here.
    A question about a fan-out offers to try a `sample` of so many items first.
    """

    id: str
    tool: str
    action: str
    target: str
    diff: str = ""
    why: str = ""
    rules: tuple[str, ...] = ()
    offers_sandbox: bool = False
    sample: int = 0


class ApprovalAnswered(StepEvent, frozen=True, tag="approval_answered"):
    id: str
    choice: Choice
    reason: str = ""
    withdrawn: bool = False


class QuestionAsked(StepEvent, frozen=True, tag="question_asked"):
    """The step waits for the user's answer, which may be one of the `options` or any other text.

    A plan file's `confirm` is asked before its step starts, and any answer but a yes leaves the step skipped.
    """

    id: str
    question: str
    options: tuple[str, ...] = ()
    confirm: bool = False


class QuestionAnswered(StepEvent, frozen=True, tag="question_answered"):
    """An empty `text` means that the user left the choice to the agent."""

    id: str
    text: str


class StepsProposed(StepEvent, frozen=True, tag="steps_proposed"):
    """The step called `add_steps`. These steps will join the round if it completes."""

    steps: tuple[Step, ...]


class StepsAdded(StepEvent, frozen=True, tag="steps_added"):
    """These steps joined the round. Whatever depended on the step now depends on them too."""

    steps: tuple[PlannedStep, ...]


class CheckAdded(Event, frozen=True, tag="check_added"):
    """The user gave the live run one more check."""

    command: str


class CheckStarted(Event, frozen=True, tag="check_started"):
    """A check began. With no `step` it is one of the run's."""

    round: int
    step: str | None
    command: str


class Checked(Event, frozen=True, tag="check"):
    """A check ended.

    One that was forbidden, could not start or timed out has no `exit_code`, and has failed.
    """

    round: int
    step: str | None
    command: str
    exit_code: int | None
    output: str

    @property
    def passed(self) -> bool:
        return self.exit_code == 0


class StepsReset(Event, frozen=True, tag="steps_reset"):
    """These steps will run again. The first takes the new `task` (or command) and `model`, if given.

    Those that are `continued` go on from their last turn. The others start anew, and
    the steps that they added are taken out. `retry` counts the tries that a step's `retries` gave it.
    """

    round: int
    steps: tuple[str, ...]
    task: str | None = None
    model: str | None = None
    continued: tuple[str, ...] = ()
    retry: int = 0


class Condensing(Event, frozen=True, tag="condensing"):
    """So many `results` are being condensed for a step or, with none, for the answer.

    `done` counts the batches that have been read, and equals `batches` once the work has ended in any way.
    """

    round: int
    step: str | None
    results: int
    done: int
    batches: int


class Retrying(Event, frozen=True, tag="retry"):
    """A model call failed and is made again after `delay` seconds. Its text so far is withdrawn."""

    round: int
    call: str
    step: str | None
    reason: str
    delay: float


class Spent(Event, frozen=True, tag="usage"):
    """One model call was paid for."""

    round: int
    call: str
    step: str | None
    role: str
    model: str
    usage: Usage


class FollowUp(Event, frozen=True, tag="follow_up"):
    text: str
    attachments: tuple[Attachment, ...] = ()


class FollowUpRefused(Event, frozen=True, tag="follow_up_refused"):
    """The latest follow-up cannot be acted on, and the run goes on without it."""

    text: str
    reason: str


class Paused(Event, frozen=True, tag="paused"):
    paused: bool


class Warned(Event, frozen=True, tag="warning"):
    code: str
    message: str


class Analysed(Event, frozen=True, tag="analysis"):
    """`next` is what another round should do, if the goal was not achieved and one could help."""

    round: int
    achieved: bool
    confidence: float
    reasoning: str
    final_answer: str = ""
    next: str = ""
    cached: bool = False


class Decided(Event, frozen=True, tag="decision"):
    round: int
    decision: Decision


class Replanning(Event, frozen=True, tag="replanning"):
    round: int
    reason: str


class AnswerDelta(Event, frozen=True, tag="answer_delta"):
    text: str


class AnswerReset(Event, frozen=True, tag="answer_reset"):
    pass


class StepOutcome(Struct, frozen=True):
    id: str
    status: StepStatus
    result: str | None
    error: str | None
    blocked_by: str | None
    assignee: str | None


class RunFinished(Event, frozen=True, tag="run_finished"):
    """The last event of each attempt. A failed run's `error` gives the cause and the cure."""

    status: RunStatus
    answer: str
    rounds: int
    usage: Usage
    steps: tuple[StepOutcome, ...]
    error: str | None = None
    usage_by_role: dict[str, Usage] = {}
    usage_by_agent: dict[str, Usage] = {}
    proof: Literal["checked", "judged"] | None = None
    saved: Savings = Savings()


def _kinds(base: type[Event]) -> Iterator[type[Event]]:
    for kind in base.__subclasses__():
        yield kind
        yield from _kinds(kind)


_BY_TYPE = {kind.__struct_config__.tag: kind for kind in _kinds(Event)}
_BY_STEP_EVENT: dict[str, type[Event]] = {
    "started": StepStarted,
    "iteration": StepIterated,
    "completed": StepCompleted,
}


def to_json(event: Event) -> str:
    return msgspec.json.encode(event).decode()


def from_json(line: str | bytes) -> Event:
    """Read what `to_json` wrote. Raises ValueError for anything else."""
    return from_fields(msgspec.json.decode(line, type=dict[str, Any]))


E = TypeVar("E", bound=Event)


def without_keys(event: E) -> tuple[E, list[str]]:
    """Give an event as it may be stored or shown, and the references to the keys that were hidden in it."""
    if not may_hold_key(line := to_json(event)):
        return event, []
    fields, references = hide_keys(msgspec.json.decode(line))
    return msgspec.convert(fields, type(event)), references


def from_fields(fields: dict[str, Any]) -> Event:
    name = str(fields.get("type"))
    kind = _BY_STEP_EVENT.get(str(fields.get("event"))) if name == "step" else _BY_TYPE.get(name)
    if kind is None:
        raise ValueError(f"unknown type of event: {name}")
    return msgspec.convert(fields, kind)
