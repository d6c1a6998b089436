"""The last few lines of a step's work, as its node shows them: tools, narration and output."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

from msgspec import Struct
from rich.cells import cell_len

from dagtui.drawing.glyphs import Glyphs, glyphs, steady
from dagtui.drawing.ink import Ink, Row, Span, wrapped
from dagtui.drawing.tool_calls import call_remark, call_subject, call_verb, edit_as_written, lines_changed
from dagtui.events import FileChanged, StepStatus
from dagtui.state import CheckRun, Heard, LogEntry, Question, Said, Shortened, StepState, ToolUse
from dagtui.text import displayable, one_line

ROOMY = 10  # With this many rows, a node also shows changed lines, and more of each output.
_CHUNK = 4000
_MARKUP = re.compile(r"\*\*|`+|^#+ ")
# A rule is a line of its own, or is set off by a space, as in "=== 2 failed ===".
_RULE = re.compile(r"^(==+|[_*-]{3,})( |$)| (==+|[_*-]{3,})$")
_NOTES_TO_THE_MODEL = ("[exit code ", "[This ran confined: ")
_BULLET = re.compile(r"^\s*[-*] ")
_TABLE_RULE = re.compile(r"^[ :|-]*-[ :|-]*$")


def last_lines(output: str, count: int) -> list[str]:
    """Give a command's last lines that say something, as a terminal would have left them."""
    lines = (line.rstrip("\r").rpartition("\r")[2] for line in reversed(output[-_CHUNK:].split("\n")))
    said = (_RULE.sub("", one_line(line, 300)) for line in lines if not line.startswith(_NOTES_TO_THE_MODEL))
    return list(islice(filter(None, said), count))[::-1]


def prose(text: str) -> Iterator[str]:
    """Give the lines of what a model wrote, without the commonest marks of Markdown."""
    lines = (_BULLET.sub("• ", _TABLE_RULE.sub("", line)) for line in steady(displayable(text)).split("\n"))
    return filter(None, (" ".join(_MARKUP.sub("", line).split()) for line in lines))


@lru_cache(maxsize=128)
def _narration(text: str, width: int, ascii: bool) -> tuple[str, ...]:
    return tuple(line for said in prose(text) for line in wrapped(said, width, len(said), glyphs(ascii)))


class WorkRows(Struct, frozen=True):
    """Writes a step's work into `height` rows of `width` cells."""

    step: StepState
    width: int
    height: int
    marks: Glyphs

    def latest(self) -> list[Row]:
        """Give the rows that fit, the newest last."""
        step, rows, reached = self.step, list[Row](), set[int]()
        if step.spec.run is not None and not step.log:
            return [self._headed("$", Ink.RUNNING, step.spec.run)]
        changes = [each for each in step.made() if isinstance(each, FileChanged) and not each.record]
        for entry in reversed(step.log):
            if (room := self.height - len(rows)) <= 0:
                break
            rows[:0] = self._entry(entry, changes, room)[-room:]
            reached.add(id(entry))
        # A command in the background is still at work however long ago it began, so it keeps the first rows.
        if (use := self._in_background()) and id(use) not in reached and self.height > 3:
            output = self._output(use.printed, 1 if self.height < ROOMY else 3)
            rows[: len(output) + 1] = [self._headed("&", Ink.RUNNING, use.target), *output]
        return rows

    def _in_background(self) -> ToolUse | None:
        """Find the latest background command that has printed something, and is not known to have ended."""
        ended = set()
        for use in () if self.step.finished else reversed(self.step.tool_uses):
            if use.tool == "stop_command" or (use.tool == "command_output" and use.exit_code is not None):
                ended.add(call_subject(self.step, use))
            elif use.printed and use.target not in ended:
                return use
        return None

    def _entry(self, entry: LogEntry, changes: list[FileChanged], room: int) -> list[Row]:
        newest = entry is self.step.log[-1]
        lines = min(room - 1, room if newest else 1 if self.height < ROOMY else 3)
        match entry:
            case Said():
                # The text is cut at fixed places, so that its lines do not break anew with each word.
                start = max(0, len(entry.text) // _CHUNK - 1) * _CHUNK
                said = _narration(entry.text[start:], self.width, self.marks.ascii)
                if not newest and len(said) > (most := min(room, 2 if self.height < ROOMY else 6)):
                    said = tuple(wrapped(" ".join(said[: most + 1]), self.width, most, self.marks))
                return [(Span(line, Ink.TEXT if newest else Ink.MUTED),) for line in said[-room:]]
            case Heard():
                return [self._headed(self.marks.said, Ink.LIT, entry.text)]
            case Question() if entry.answer is not None:
                answer = self._headed(self.marks.said, Ink.LIT, entry.answer or "(left to the agent)")
                return [self._headed(self.marks.asking, Ink.MUTED, entry.asked.question), answer]
            case Shortened():
                return [self._headed(f"{self.marks.called} shortened", Ink.MUTED, "its older turns")]
            case CheckRun():
                return self._check(entry, lines)
            case ToolUse(tool="ask_user" | "fail_step"):
                return []
            case ToolUse():
                return self._call(entry, changes, lines)
        return []

    def _check(self, check: CheckRun, lines: int) -> list[Row]:
        if check.ended is None:
            mark, ink, verb = "$", Ink.RUNNING, "checking:"
        elif check.ended.passed:
            mark, ink, verb = self.marks.status[StepStatus.COMPLETED], Ink.COMPLETED, "checked:"
        else:
            mark, ink, verb = self.marks.status[StepStatus.FAILED], Ink.FAILED, "check failed:"
        return [self._headed(f"{mark} {verb}", ink, check.command), *self._output(check.output, lines)]

    def _call(self, use: ToolUse, changes: list[FileChanged], lines: int) -> list[Row]:
        failed, subject = use.failed or bool(use.exit_code), call_subject(self.step, use)
        ink = Ink.FAILED if failed else Ink.MUTED if use.done else Ink.RUNNING
        if use.tool == "run_command" or self.step.spec.run is not None:
            remark = (Span(f"  {one_line(call_remark(use))}", Ink.MUTED),) if self.height >= ROOMY else ()
            head = self._headed("$", ink, self.step.spec.run or subject, remark)
            return [head, *self._output(use.printed or use.output, lines)]
        fault = self._output(use.output.partition("\n")[0], min(1, lines)) if failed else []
        if use.tool not in ("edit_file", "write_file"):
            verb = one_line(call_verb(use), 40)
            return [self._headed(f"{self.marks.called} {verb}", ink, subject), *fault]
        if not (changed := lines_changed(use)):
            return [self._headed(self.marks.edited, ink, subject), *fault]
        aside = Span(f"  +{changed[0]}", Ink.COMPLETED), Span(f" {self.marks.minus}{changed[1]}", Ink.FAILED)
        rows = [self._headed(self.marks.edited, Ink.LIT, subject, aside)]
        if change := next((each for each in reversed(changes) if f" {each.path} (+" in use.output), None):
            changes.remove(change)
        if self.height < ROOMY:
            return rows
        diff = (
            change.diff[change.diff.find("\n@@") + 1 :][:_CHUNK].split("\n")
            if change
            else edit_as_written(use)
        )
        return rows + self._changed_lines(diff, min(lines, 6))

    def _headed(self, mark: str, ink: Ink, subject: str, aside: Row = ()) -> Row:
        """A path that does not fit loses its folders before its name is cut."""
        mark = self.marks.clip(mark, self.width - 1)
        room, subject = self.width - cell_len(mark) - 1, one_line(subject, 300)
        if (beside := room - sum(cell_len(span.text) for span in aside)) < min(8, cell_len(subject)):
            aside, beside = (), room
        if beside < min(4, cell_len(subject)):
            return (Span(mark.removesuffix(":"), ink),)
        if cell_len(subject) > beside and " " not in subject and "://" not in subject:
            subject = subject.rstrip("/").rpartition("/")[2]
        return Span(f"{mark} ", ink), Span(self.marks.clip(subject, beside)), *aside

    def _output(self, output: str, count: int) -> list[Row]:
        lines = last_lines(output, count)
        return [(Span(self.marks.clip(f"  {line}", self.width), Ink.MUTED),) for line in lines]

    def _changed_lines(self, diff: list[str], count: int) -> list[Row]:
        changed = islice((line for line in diff if line[:1] in ("+", "-") and line[1:].strip()), count)
        inks = {"+": Ink.COMPLETED, "-": Ink.FAILED}
        return [
            (Span(self.marks.clip(f"  {line[0]} {one_line(line[1:], 300)}", self.width), inks[line[0]]),)
            for line in changed
        ]
