"""What is known of one step."""

from collections.abc import Iterator

from msgspec import Struct, field
from msgspec.structs import asdict, replace

from dagtui import events as ev
from dagtui.events import StepStatus, Usage
from dagtui.messages import READ_AHEAD, Message
from dagtui.plan.fanout import item_title, task_for
from dagtui.plan.model import PlannedStep, Step
from dagtui.state.changes import ChangeEvent, ChangeLists, in_order
from dagtui.state.intervals import Interval, Waits, merged, total
from dagtui.state.log import CheckRun, Heard, LogEntry, Question, Said, Shortened, ToolUse, track_tool


class Progress(Struct):
    """What an agent needs to go on from its last turn, after its step was cut off.

    `calls_begun` counts the tool calls of that turn that had started. `proposed` are the steps that will join
    the round when this one completes.
    """

    messages: list[Message] = []
    turns: int = 0
    tools_called: int = 0
    calls_begun: int = 0
    proposed: tuple[Step, ...] = ()

    def apply(self, event: ev.StepEvent) -> None:
        match event:
            case ev.MessageAdded():
                self.messages.append(event.message)
                calls = event.message.tool_calls
                if event.message.role == "assistant" and not (calls and calls[0].id.startswith(READ_AHEAD)):
                    self.turns, self.calls_begun = self.turns + 1, 0
                    self.tools_called += len(calls)
            case ev.MessagesReplaced():
                self.messages = list(event.messages)
            case ev.ToolStarted():
                self.calls_begun += 1
            case ev.StepsProposed():
                self.proposed += event.steps
            case ev.StepsAdded():
                self.proposed = ()
            case ev.StepCompleted() if event.status is StepStatus.COMPLETED:
                self.messages = []  # They will never be sent again, and they take much memory.


class StepState(ChangeLists, Struct):
    """A step's present attempt, with its `earlier` ones. A fan-out has `children`, each with its `item`.

    `shared` has the `seq` of each record of changes made while its commands ran together with other steps'.
    `unlanded` is what an `isolated` step has changed in its copy. It passes from one attempt to the next.
    """

    spec: PlannedStep
    status: StepStatus = StepStatus.PENDING
    started: float | None = None
    ended: float | None = None
    model: str | None = None
    chosen_model: str | None = None
    assignee: str | None = None
    given: str = ""
    log: list[LogEntry] = []
    progress: Progress = field(default_factory=Progress)
    continued: bool = False
    checks: list[ev.Checked] = []
    steps_added: int = 0
    shared: list[int] = []
    isolated: bool = False
    unlanded: ev.CopyChanged | None = None
    landing: bool = False
    conflicts: tuple[str, ...] = ()
    landed: ev.StepLanded | None = None
    questions: dict[str, ev.ApprovalAsked | ev.QuestionAsked] = {}
    waits: Waits = field(default_factory=Waits)
    retrying: ev.Retrying | None = None
    result: str | None = None
    error: str | None = None
    blocked_by: str | None = None
    usage: Usage = Usage()
    earlier: list["StepState"] = []
    children: list["StepState"] = []
    parent: str | None = None
    item: str | None = None
    cause: ev.Cause | None = None
    cache_hit: ev.CacheHit | None = None
    cache_miss: str | None = None
    condensing: ev.Condensing | None = None

    @property
    def id(self) -> str:
        return self.spec.id

    @property
    def finished(self) -> bool:
        return self.status not in (StepStatus.PENDING, StepStatus.RUNNING)

    @property
    def held(self) -> ev.CopyChanged | None:
        """The changes that the step ended with, and that did not land."""
        return self.unlanded if self.finished else None

    @property
    def fans_out(self) -> bool:
        """Say whether the step is a fan-out. A kept one has no `for_each` if its source was discarded."""
        return self.spec.for_each is not None or bool(self.children)

    @property
    def is_agent(self) -> bool:
        """Say whether a model does the step's work, as it does not for a command or a fan-out."""
        return self.spec.run is None and not self.fans_out

    @property
    def cached(self) -> bool:
        """Say whether the result came from the cache. A fan-out's did if those of all its items did."""
        return self.cache_hit is not None or (bool(self.children) and all(c.cached for c in self.children))

    @property
    def tool_uses(self) -> list[ToolUse]:
        return [entry for entry in self.log if isinstance(entry, ToolUse)]

    @property
    def checking(self) -> CheckRun | None:
        """The step's check, while it runs."""
        last = next((entry for entry in reversed(self.log) if not isinstance(entry, Heard)), None)
        return last if isinstance(last, CheckRun) and not (last.ended or self.finished) else None

    @property
    def checked(self) -> bool:
        """Say whether the step completed with its check passed, or each item of a fan-out did."""
        if self.status is not StepStatus.COMPLETED:
            return False
        if self.children:
            return all(child.checked for child in self.children)
        return bool(self.checks) and self.checks[-1].passed

    @property
    def attempt_number(self) -> int:
        """Count the attempts at this step. `earlier` also holds those of steps that it added and withdrew."""
        return 1 + sum(not attempt.id.startswith(f"{self.id}.") for attempt in self.earlier)

    def continued_attempts(self) -> list["StepState"]:
        """Give the attempts that were cut off and that this one goes on from, followed by this one."""
        attempts = [self]
        for earlier in reversed(self.earlier):
            if not attempts[0].continued:
                break
            attempts.insert(0, earlier)
        return attempts

    def tool_uses_since_start(self) -> list[ToolUse]:
        return [use for attempt in self.continued_attempts() for use in attempt.tool_uses]

    def elapsed(self, now: float) -> float:
        if self.started is None:
            return 0.0
        return max(0.0, (now if self.ended is None else self.ended) - self.started)

    def busy(self, now: float) -> list[Interval]:
        """Give the times at which this attempt was at work, and not waiting for the user."""
        if self.started is None:
            return []
        if self.children and self.finished:
            ran = (child for child in self.children if (child.started or 0.0) >= self.started)
            return merged(interval for child in ran for interval in child.busy(now))
        return self.waits.around(self.started, self.started + self.elapsed(now))

    def worked(self, now: float) -> float:
        return total(self.busy(now))

    def usage_with_children(self) -> Usage:
        """Give what this attempt has cost. A fan-out's own `usage` takes in its children's when it ends."""
        children = self.children if self.status is StepStatus.RUNNING else []
        return sum((child.usage for child in children), self.usage)

    def attempts(self) -> Iterator["StepState"]:
        """Give every attempt at the step and at its children."""
        yield self
        for other in (*self.earlier, *self.children):
            yield from other.attempts()

    def all_changes(self) -> list[ChangeEvent]:
        """Give the changes of all its `attempts` that still stand, in the order made."""
        return in_order(change for attempt in self.attempts() for change in attempt.standing())

    def apply(self, event: ev.StepEvent) -> None:
        self.retrying = None
        self.progress.apply(event)
        self._track_copy(event)
        match event:
            case ev.StepStarted():
                self.status, self.started = StepStatus.RUNNING, event.time
                self.model, self.assignee, self.given = event.model, event.assignee, event.given
                self.continued = event.continued
            case ev.StepText() if self.log and isinstance(self.log[-1], Said):
                self.log[-1].text += event.text
            case ev.StepText():
                self.log.append(Said(event.text))
            case ev.StepMessaged():
                self.log.append(Heard(event.text))
            case ev.ToolStarted() | ev.ToolOutput() | ev.StepIterated():
                track_tool(self.log, event, self.checking)
            case ev.FileChanged():
                self.add_change(event)
            case ev.ApprovalAsked() | ev.ApprovalAnswered() | ev.QuestionAsked() | ev.QuestionAnswered():
                self._track_question(event)
            case ev.MessagesReplaced():
                self.log.append(Shortened())
            case ev.CacheHit():
                self.cache_hit = event
            case ev.CacheMissed():
                self.cache_miss = event.reason
            case ev.StepsAdded():
                self.steps_added = len(event.steps)
            case ev.FannedOut():
                self.children = [self._child(number, item) for number, item in enumerate(event.items, 1)]
            case ev.StepCompleted():
                self.status, self.ended = event.status, event.time
                self.result, self.error, self.blocked_by = event.result, event.error, event.blocked_by
                self.usage, self.cause = event.usage, event.cause
                self.questions.clear()
        self.waits.note(bool(self.questions), event.time)

    def apply_check(self, event: ev.CheckStarted | ev.Checked) -> None:
        if (run := self.checking) is None:
            self.log.append(run := CheckRun(event.command))
        if isinstance(event, ev.Checked):
            run.ended, run.output = event, event.output
            self.checks = [*self.checks, event]

    def withdraw_text(self, retry: ev.Retrying) -> None:
        """Drop the text that a failed model call had streamed, because the call is being made again."""
        self.retrying = retry
        if self.log and isinstance(self.log[-1], Said):
            self.log.pop()

    def reset(self, task: str | None = None, model: str | None = None, *, continued: bool = False) -> None:
        """Put the present attempt among the earlier ones, and wait to run again.

        The user's messages to the step still hold, unless its task changes.
        """
        spec = replace(self.spec, kept=False, kept_from=None)
        if task is not None:
            spec = replace(spec, **{"task" if spec.run is None else "run": task})
        past = [] if self.started is None else [self.as_earlier_attempt()]
        fresh = StepState(
            spec,
            chosen_model=model or self.chosen_model,
            assignee=self.assignee if continued else None,
            log=[entry for entry in self.log if isinstance(entry, Heard) and task is None],
            progress=self.progress if continued else Progress(),
            earlier=self.earlier + past,
            unlanded=self.unlanded,
            children=self.children,
            parent=self.parent,
            item=self.item,
        )
        for name, value in asdict(fresh).items():
            setattr(self, name, value)
        for number, child in enumerate(self.children, 1):
            child.chosen_model = model or child.chosen_model
            if task is not None:
                child.spec = self._child_spec(number, child.item or "")

    def as_earlier_attempt(self) -> "StepState":
        return replace(self, earlier=[], children=[], progress=Progress())

    def kept_as(self, spec: PlannedStep) -> "StepState":
        """Give this completed step as the next round keeps it, perhaps under another id."""
        kept = replace(self, spec=spec)
        kept.children = [kept._kept_child(number, child) for number, child in enumerate(self.children, 1)]
        return kept

    def take_over(self, unfinished: "StepState", *, same_inputs: bool) -> None:
        """Inherit the attempts of the last round's unfinished step that had the same id and task.

        A fan-out with the `same_inputs` also keeps the children that completed.
        """
        self.unlanded = unfinished.unlanded
        if unfinished.started is not None:
            self.earlier = [*unfinished.earlier, unfinished.as_earlier_attempt()]
        for number, before in enumerate(unfinished.children if same_inputs and self.fans_out else (), 1):
            if before.status is StepStatus.COMPLETED:
                child = self._kept_child(number, before)
            else:
                child = self._child(number, before.item or "")
                child.take_over(before, same_inputs=True)
            self.children.append(child)

    def _kept_child(self, number: int, child: "StepState") -> "StepState":
        spec = replace(self._child_spec(number, child.item or ""), kept=True, kept_from=child.id)
        return replace(child, spec=spec, parent=self.id)

    def _track_copy(self, event: ev.StepEvent) -> None:
        match event:
            case ev.StepStarted():
                self.isolated = event.isolated
            case ev.CopyChanged():
                self.unlanded = event if event.files else None
            case ev.LandingStarted():
                self.landing, self.conflicts = True, ()
            case ev.LandingConflict():
                self.landing, self.conflicts = False, event.paths
            case ev.StepLanded():
                self.landing, self.unlanded, self.landed = False, None, event
            case ev.MessageAdded():  # Its result was sent back.
                self.landing = False
            case ev.StepCompleted():
                self.landing, self.conflicts = False, ()

    def _track_question(
        self, event: ev.ApprovalAsked | ev.ApprovalAnswered | ev.QuestionAsked | ev.QuestionAnswered
    ) -> None:
        if isinstance(event, ev.ApprovalAsked | ev.QuestionAsked):
            self.questions[event.id] = event
        else:
            self.questions.pop(event.id, None)
        if isinstance(event, ev.QuestionAsked):
            self.log.append(Question(event))
        elif isinstance(event, ev.QuestionAnswered):
            for entry in self.log:
                if isinstance(entry, Question) and entry.asked.id == event.id:
                    entry.answer = event.text

    def _child(self, number: int, item: str) -> "StepState":
        """Make a child of this fan-out. One that was there before, for the same item, keeps its attempts."""
        if number <= len(self.children) and (known := self.children[number - 1]).item == item:
            return known
        return StepState(
            self._child_spec(number, item), chosen_model=self.chosen_model, parent=self.id, item=item
        )

    def _child_spec(self, number: int, item: str) -> PlannedStep:
        own = replace(self.spec, for_each=None, when=None, confirm=None, save=None)  # These are the whole's.
        return replace(own, id=f"{self.id}[{number}]", title=item_title(item), task=task_for(own.task, item))
