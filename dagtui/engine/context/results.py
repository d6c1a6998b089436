"""Giving steps' results to a model: whole if they fit, and else condensed, with a warning either way."""

from collections.abc import Callable, Sequence
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from dagtui.engine.context import evidence
from dagtui.engine.model_calls import Reporter
from dagtui.engine.prompts import paragraphs, prompt
from dagtui.engine.prompts.truncation import TRUNCATED, cut, even_share, fitted, without_middle
from dagtui.engine.scope import RunScope
from dagtui.events import Condensing, StepStatus
from dagtui.figures import counted
from dagtui.messages import Message
from dagtui.models.protocol import AccountError, ModelError, Request
from dagtui.models.tokens import estimate, estimate_request, fits
from dagtui.settings.schema import FAST
from dagtui.state import StepState
from dagtui.state.changes import list_paths
from dagtui.text import one_line

DEPENDENCIES_CUT = "[Dependency context truncated]"
_RESULT = "Result: "
_SMALLEST_SHARE = 200  # tokens; with fewer, the two ends of a result would say too little
_LONGEST_SUMMARY = 3000  # words
_PASSES = 3


class Reader(Struct, frozen=True):
    """Whom the results are for: the agent of a `step`, or with None the model that writes the answer.

    `before_condensing` is called when model calls, and so a long wait, are about to begin.
    """

    round: int
    step: StepState | None
    role: str
    task: str
    before_condensing: Callable[[], None] = lambda: None


class _Entry(Struct, frozen=True, dict=True):
    step: StepState
    heading: str
    body: str

    @property
    def text(self) -> str:
        return f"{self.heading}\n{self.body}".rstrip()

    @cached_property
    def size(self) -> int:
        return estimate(self.text) + 2


class Results:
    """The results of `steps`, for one reader."""

    def __init__(self, scope: RunScope, steps: Sequence[StepState], reader: Reader) -> None:
        self._scope, self._reader = scope, reader
        self._entries = [_Entry(step, evidence.heading(step), evidence.outcome(step)) for step in steps]
        self._mark = DEPENDENCIES_CUT if reader.step else TRUNCATED
        # The items of a fan-out are alike, so they share their warnings.
        self._name = f"step {reader.step.parent or reader.step.id}" if reader.step else "the answer"

    def whole(self, tokens: int) -> str | None:
        """Give all the results if they fit. The task that a fan-out's items repeat is the first to go."""
        for entries in (self._entries, map(_briefly_headed, self._entries)):
            if fits(text := _joined(list(entries)), tokens):
                return text
        return None

    @property
    def size(self) -> int:
        """The tokens of the results themselves, without their headings."""
        return sum(estimate(entry.body.removeprefix(_RESULT)) for entry in self._entries)

    async def within(self, tokens: int) -> str:
        if (whole := self.whole(tokens)) is not None:
            return whole
        entries = list(map(_briefly_headed, self._entries))
        role = await self._role_for(max(entry.size for entry in entries))
        batch = self._batch_size(await self._scope.calls.budget(role))
        too_long = [entry for entry in entries if entry.size > batch]
        if len(too_long) * _SMALLEST_SHARE > tokens // 2:
            too_long = []  # They are too many to show, so their ends are condensed with the rest.
        others = [entry for entry in entries if entry.size <= batch or not too_long]
        room = tokens // 2 if too_long else tokens
        if not fits(text := _joined(others), room):
            text = await self._condensed(others, role, room)
        return paragraphs(text, self._cut_to(too_long, tokens - estimate(text) - 2))

    async def _role_for(self, longest: int) -> str:
        """Condensing is work for `fast`, unless that would cut a result which the reader's model can read."""
        fast, own = [await self._scope.calls.budget(role) for role in (FAST, self._reader.role)]
        return self._reader.role if longest > self._batch_size(fast) and own > fast else FAST

    def _request(self, role: str, budget: int, text: str, words: int) -> Request:
        task = f"The task:\n{cut(self._reader.task, budget // 8)}"
        system = Message.of("system", prompt("compact_results", words=words))
        return Request("compact", role, (system, Message.of("user", paragraphs(text, task))))

    def _batch_size(self, budget: int) -> int:
        return budget - estimate_request(self._request(FAST, budget, "", _LONGEST_SUMMARY)) - 8

    async def _condensed(self, entries: list[_Entry], role: str, tokens: int) -> str:
        """Failures stay as they are if there is room, so that no summary can drop one."""
        failures = [entry for entry in entries if entry.step.status is not StepStatus.COMPLETED]
        if sum(entry.size for entry in failures) > tokens // 4:
            failures = []
        rest = [entry for entry in entries if entry.step.status is StepStatus.COMPLETED or not failures]
        opening = paragraphs(
            _joined(failures), prompt("results_condensed", count=counted(len(rest), "result"))
        )
        room = tokens - estimate(opening) - 2
        self._reader.before_condensing()
        try:
            summary = await self._scope.calls.within_window(
                role, lambda budget: self._summary(rest, role, budget, room)
            )
        except AccountError:
            raise
        except ModelError as error:
            return self._cut_to(entries, tokens, f"They could not be condensed: {error.cause}")
        self._scope.journal.warn_once(
            "RESULTS_CONDENSED",
            f"The {counted(len(rest), 'result')} for {self._name} did not fit the model's context window, "
            "and were read in batches and condensed. A model with a larger window would get them whole.",
        )
        return paragraphs(opening, self._summary_within(summary, room))

    def _summary_within(self, summary: str, tokens: int) -> str:
        if estimate(summary) > tokens:
            self._warn_of_cut("A summary of results", "The model wrote more than it was asked to.")
        return without_middle(summary, tokens, lambda start, count: self._mark)

    async def _summary(self, entries: list[_Entry], role: str, budget: int, tokens: int) -> str:
        """Condense each batch, and then the summaries in their turn while they are too long together."""
        size = self._batch_size(budget)
        if too_long := [entry for entry in entries if entry.size > size]:
            self._warn_of_cut(_named(too_long))
        texts = [self._ends_of(entry, size) for entry in entries]
        reader, journal = self._reader, self._scope.journal
        step = reader.step.id if reader.step else None
        for _ in range(_PASSES):
            batches, texts = _packed(texts, size), []
            words = max(30, min(tokens // len(batches) // 3, budget // 9, _LONGEST_SUMMARY))
            try:
                for done, batch in enumerate(batches):
                    journal.emit(Condensing(reader.round, step, len(entries), done, len(batches)))
                    watcher = Reporter(journal, reader.round, "compact", role, step)
                    reply = await self._scope.calls.complete(
                        self._request(role, budget, batch, words), watcher
                    )
                    texts.append(self._summary_within(reply.text.strip(), size // 2))
            finally:
                journal.emit(Condensing(reader.round, step, len(entries), len(batches), len(batches)))
            if estimate(paragraphs(*texts)) <= tokens:
                break
        return paragraphs(*texts)

    def _cut_to(self, entries: list[_Entry], tokens: int, why: str = "") -> str:
        """Share the tokens out, so that short results stay whole and long ones keep both of their ends."""
        if not entries:
            return ""
        share = even_share([entry.size for entry in entries], tokens)
        self._warn_of_cut(_named([entry for entry in entries if entry.size > share] or entries), why)
        if share < _SMALLEST_SHARE:
            return fitted([(entry.heading, entry.body) for entry in entries], tokens, self._mark)
        return paragraphs(*(self._ends_of(entry, share) for entry in entries))

    def _ends_of(self, entry: _Entry, tokens: int) -> str:
        def note(start: int, count: int) -> str:
            offset = max(0, start - len(_RESULT)) if entry.body.startswith(_RESULT) else 0
            how = f": call read_result with step={entry.step.id} and offset={offset}"
            return f"{self._mark}\n[{count:,} characters are left out here{how if self._reader.step else ''}]"

        if entry.size <= tokens:
            return entry.text
        return f"{entry.heading}\n{without_middle(entry.body, tokens - estimate(entry.heading) - 4, note)}"

    def _warn_of_cut(self, what: str, why: str = "") -> None:
        rest = "The agent can read the rest." if self._reader.step else "`dagtui export` prints all of it."
        message = f"{what} is too long for the model's context window, so {self._name} got only part of it."
        self._scope.journal.warn_once("RESULT_CUT", " ".join(filter(None, [message, why, rest])))


def _named(entries: Sequence[_Entry]) -> str:
    return f"The result of {list_paths((entry.step.id for entry in entries), len(entries), 5)}"


def _briefly_headed(entry: _Entry) -> _Entry:
    step = entry.step
    if step.item is None:
        return entry
    return replace(entry, heading=f"Step {step.id} ({step.status}): {one_line(step.item, 100)}")


def _joined(entries: Sequence[_Entry]) -> str:
    return paragraphs(*(entry.text for entry in entries))


def _packed(texts: Sequence[str], tokens: int) -> list[str]:
    """Join neighbouring texts into as few batches of so many tokens as they fit in."""
    batches: list[list[str]] = []
    left = 0
    for text in texts:
        if (size := estimate(text) + 2) > left:
            batches.append([])
            left = tokens
        batches[-1].append(text)
        left -= size
    return [paragraphs(*batch) for batch in batches]
