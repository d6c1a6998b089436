"""The entries of a step's log: what its agent said, heard, asked and called, and the runs of its check."""

from typing import Any

from msgspec import Struct

from dagtui import events as ev

LIVE_OUTPUT_LIMIT = 30_000


class Said(Struct):
    """What the step's model wrote in one turn."""

    text: str


class Heard(Struct):
    """A message from the user to this step."""

    text: str


class Question(Struct):
    """A question that the step put to the user. The `answer` is None until one is given."""

    asked: ev.QuestionAsked
    answer: str | None = None


class Shortened(Struct):
    """The point at which the agent's older turns were trimmed or summarised."""


class ToolUse(Struct):
    """A tool call. Until it is `done`, `output` is the tail of its live output.

    `printed` is the tail of what a command that it started in the background has printed since.
    """

    call: str
    tool: str
    arguments: dict[str, Any]
    output: str = ""
    done: bool = False
    failed: bool = False
    exit_code: int | None = None
    sources: tuple[str, ...] = ()
    confined: bool = False
    printed: str = ""

    @property
    def in_background(self) -> bool:
        return self.tool == "run_command" and self.arguments.get("background") in (True, "true")

    @property
    def target(self) -> str:
        """The argument that says most about the call: its command, address or path."""
        names = ("command", "url", "query", "pattern", "path", "step", "question", "id")
        return next((str(self.arguments[name]) for name in names if self.arguments.get(name)), "")


class CheckRun(Struct):
    """One run of the step's check. Until it has `ended`, `output` is the tail of its live output."""

    command: str
    output: str = ""
    ended: ev.Checked | None = None


LogEntry = Said | Heard | Question | Shortened | ToolUse | CheckRun


def track_tool(
    log: list[LogEntry], event: ev.ToolStarted | ev.ToolOutput | ev.StepIterated, checking: CheckRun | None
) -> None:
    uses = (entry for entry in reversed(log) if isinstance(entry, ToolUse) and entry.call == event.call)
    if isinstance(event, ev.ToolOutput):
        use = next((use for use in uses if use.in_background or not use.done), None)
        if use and use.in_background:
            use.printed = (use.printed + event.text)[-LIVE_OUTPUT_LIMIT:]
        elif source := use or checking:
            source.output = (source.output + event.text)[-LIVE_OUTPUT_LIMIT:]
        return
    if (use := next((use for use in uses if not use.done), None)) is None:
        log.append(use := ToolUse(event.call, event.tool, event.arguments))
    use.confined = event.confined
    if isinstance(event, ev.StepIterated):
        use.done, use.output, use.failed = True, event.output, event.failed
        use.exit_code, use.sources = event.exit_code, event.sources
