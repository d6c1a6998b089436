"""Tool calls, checks and changes to files, as the protocol's tool calls."""

import re
from collections.abc import Iterator
from pathlib import Path

from acp import schema
from msgspec import Struct, field

from dagtui import events as ev
from dagtui.acp.client import Update
from dagtui.acp.content import code_block, plain, tool_text
from dagtui.drawing.tool_calls import call_subject
from dagtui.state import RunState
from dagtui.state.changes import note_on
from dagtui.text import one_line

Content = schema.ContentToolCallContent | schema.FileEditToolCallContent

_TOOLS: dict[str, tuple[str, schema.ToolKind]] = {
    "read_file": ("Read", "read"),
    "read_result": ("Read the result of", "read"),
    "list_files": ("List files", "search"),
    "search_files": ("Search for", "search"),
    "write_file": ("Write", "edit"),
    "edit_file": ("Edit", "edit"),
    "run_command": ("Run", "execute"),
    "command_output": ("Read the output of", "read"),
    "stop_command": ("Stop", "execute"),
    "fetch_url": ("Fetch", "fetch"),
    "web_search": ("Search the web for", "fetch"),
    "ask_user": ("Ask:", "other"),
    "add_steps": ("Add", "think"),
    "fail_step": ("Give up", "other"),
}
_CHECK = "check"


class _Call(Struct):
    id: str
    tool: str
    diffs: list[Content] = field(default_factory=list)


class ToolCalls:
    """Follows the calls of one run. Each event must have been folded into `run` already."""

    def __init__(self, run: RunState) -> None:
        self._run = run
        self._open: dict[str | None, dict[str, _Call]] = {}  # by step, and then by the number of the call

    def updates(self, event: ev.Event) -> Iterator[Update]:
        match event:
            case ev.ToolStarted() if step := self._run.step(event.round, event.step):
                verb, kind = _TOOLS.get(event.tool, (event.tool, "other"))
                started = self._start(event, f"{verb} {call_subject(step, step.tool_uses[-1])}", kind)
                started.raw_input = event.arguments
                if kind in ("read", "edit") and isinstance(path := event.arguments.get("path"), str):
                    started.locations = [schema.ToolCallLocation(path=self._absolute(path))]
                self._open.setdefault(event.step, {})[event.call] = _Call(started.tool_call_id, event.tool)
                yield started
            case ev.ToolOutput() if step := self._run.step(event.round, event.step):
                call = self._open.get(event.step, {}).get(event.call)
                use = next((use for use in reversed(step.tool_uses) if use.call == event.call), None)
                if call and use:
                    yield schema.ToolCallProgress(tool_call_id=call.id, content=[*_output(use.output)])
            case ev.StepIterated():
                yield from self._end(event.step, event.call, event.output, failed=event.failed)
            case ev.CheckStarted():
                started = self._start(event, f"Check: {event.command}", "execute")
                self._open.setdefault(event.step, {})[_CHECK] = _Call(started.tool_call_id, _CHECK)
                yield started
            case ev.Checked():
                yield from self._end(event.step, _CHECK, event.output, failed=not event.passed)
            case ev.FileChanged() | ev.TreeChanged():
                yield from self._change(event)
            case ev.StepCompleted():
                yield from self._cut_off(event.step)
            case ev.RunFinished() | ev.RunResumed():
                yield from self.cut_off_all()

    def cut_off_all(self) -> Iterator[Update]:
        for step in list(self._open):
            yield from self._cut_off(step)

    def asking(self, asked: ev.ApprovalAsked | ev.QuestionAsked) -> schema.ToolCallUpdate:
        """Describe the call that a request for approval is about, or else the request itself."""
        if isinstance(asked, ev.QuestionAsked):
            return schema.ToolCallUpdate(
                tool_call_id=self._id(asked), title=self._title(asked, asked.question)
            )
        calls = [call for call in self._open.get(asked.step, {}).values() if call.tool == asked.tool]
        content = self._diffs(asked.target, asked.diff) if asked.diff else _output(asked.target)
        if asked.why:
            content.insert(0, tool_text(plain(asked.why)))
        if calls and asked.diff:
            calls[-1].diffs = self._diffs(asked.target, asked.diff)
        return schema.ToolCallUpdate(
            tool_call_id=calls[-1].id if calls else self._id(asked),
            title=self._title(asked, f"{asked.action[:1].upper()}{asked.action[1:]} {asked.target}"),
            kind=_TOOLS.get(asked.tool, ("", "other"))[1],
            content=[*content],
        )

    def is_open(self, call_id: str) -> bool:
        return any(call.id == call_id for calls in self._open.values() for call in calls.values())

    def _start(
        self, event: ev.StepEvent | ev.CheckStarted | ev.TreeChanged, title: str, kind: schema.ToolKind
    ) -> schema.ToolCallStart:
        return schema.ToolCallStart(
            tool_call_id=self._id(event), title=self._title(event, title), kind=kind, status="in_progress"
        )

    def _end(self, step: str | None, number: str, output: str, *, failed: bool) -> Iterator[Update]:
        if call := self._open.get(step, {}).pop(number, None):
            content = _output(output) if failed or not call.diffs else call.diffs
            status: schema.ToolCallStatus = "failed" if failed else "completed"
            yield schema.ToolCallProgress(tool_call_id=call.id, status=status, content=[*content])

    def _cut_off(self, step: str | None) -> Iterator[Update]:
        for number in list(self._open.get(step, {})):
            yield from self._end(step, number, "This was stopped before it ended.", failed=True)

    def _change(self, event: ev.FileChanged | ev.TreeChanged) -> Iterator[Update]:
        """A file tool's change goes in its call. One that a command made, or that landed, stands alone."""
        diffs = self._diffs(event.path, event.diff)
        edits = [call for call in self._open.get(event.step, {}).values() if _edits(call.tool)]
        if edits and not event.record:
            edits[-1].diffs = diffs
            return
        title = f"Changed {event.path}" + (f" ({note})" if (note := note_on(event)) else "")
        change = self._start(event, title, "edit")
        change.status, change.content = "completed", [*diffs]
        change.locations = [schema.ToolCallLocation(path=self._absolute(event.path))]
        yield change

    def _diffs(self, path: str, diff: str) -> list[Content]:
        """Give each hunk of a unified diff as its text before and after."""
        heading, *hunks = re.split(r"^@@ .*\n", diff, flags=re.MULTILINE)
        is_new = heading.startswith("--- /dev/null")
        content: list[Content] = []
        for hunk in hunks:
            lines = hunk.split("\n")
            old, new = (
                "".join(f"{line[1:]}\n" for line in lines if line[:1] in (" ", mark)) for mark in "-+"
            )
            content.append(
                schema.FileEditToolCallContent(
                    path=self._absolute(path), old_text=None if is_new else old, new_text=new
                )
            )
            # A diff that was too long ends with a note in brackets, which says so.
            content += [tool_text(plain(line)) for line in lines if line.startswith("[")]
        return content

    def _id(self, event: ev.Event) -> str:
        return f"{self._run.id}-{event.seq}"

    def _title(self, event: ev.StepEvent | ev.CheckStarted | ev.TreeChanged, what: str) -> str:
        """Name the step too, wherever there are several."""
        step, round_ = self._run.step(event.round, event.step), self._run.last_round
        is_alone = not step or not round_ or (len(round_.steps) == 1 and not step.parent)
        return one_line(what, 160) + ("" if is_alone or not step else f" · {one_line(step.spec.label, 60)}")

    def _absolute(self, path: str) -> str:
        return str(Path(self._run.start.workspace, path))


def _edits(tool: str) -> bool:
    return tool in _TOOLS and _TOOLS[tool][1] == "edit"


def _output(text: str) -> list[Content]:
    return [tool_text(code_block(text))] if text.strip() else []
