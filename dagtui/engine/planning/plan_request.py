"""The planning call: what the model is asked, and the draft that shows while it replies."""

from collections.abc import Callable, Sequence
from datetime import date
from typing import Any

from dagtui.engine.context import evidence
from dagtui.engine.context.conversation import Conversation
from dagtui.engine.model_calls import Reporter
from dagtui.engine.prompts import paragraphs, prompt, section
from dagtui.engine.prompts.language import KOREAN
from dagtui.engine.prompts.truncation import cut, fitted
from dagtui.engine.scope import RunScope
from dagtui.events import StepStatus
from dagtui.messages import Message
from dagtui.models.jsontext import whole_objects
from dagtui.models.protocol import Request
from dagtui.models.structured import ask_structured
from dagtui.models.tokens import estimate, estimate_request
from dagtui.plan.model import Plan, Step
from dagtui.plan.reply_parser import read_plan
from dagtui.redaction import redact
from dagtui.settings.schema import FAST, SMART
from dagtui.state import RoundState, StepState
from dagtui.text import one_line, printable
from dagtui.tools.protocol import ToolSpec

RESULT_SHOWN = 500
TOOLS_ENUMERATED = 16
STEPS_DRAFTED = 50  # Each draft reads and draws the whole reply again.


async def ask_for_plan(
    scope: RunScope, conversation: Conversation, note: str, show_draft: Callable[[Plan], None]
) -> Plan | None:
    """Ask `smart` for the next round's plan, with a `note` after the request. None if no reply is usable."""
    before = scope.state.last_round
    number = before.number + 1 if before else 1
    kept = [s.id for s in before.steps.values() if s.status is StepStatus.COMPLETED] if before else []
    tools = [spec.name for spec in await scope.tools.specs()]
    roles = list(dict.fromkeys([SMART, FAST, *scope.settings.models]))
    system = _system_prompt(scope, tools, roles)
    shape = _shape(tools, roles, list(scope.settings.agents), replanning=before is not None)

    # Told only in English, a small model plans in English, and translates the names of files too.
    last_word = prompt("plan_korean") if scope.language == KOREAN else ""

    def read(data: object) -> Plan | None:
        plan = read_plan(data, kept)
        nothing_more_needed = bool(kept) and isinstance(data, dict) and data.get("steps") == []
        return plan if plan.steps or plan.answer or nothing_more_needed else None

    def request(*parts: str) -> Request:
        messages = (Message.of("system", system), Message.of("user", paragraphs(*parts)))
        return Request("plan", SMART, messages, (shape,))

    async def call(budget: int) -> Plan | None:
        asked = f"Goal: {scope.request}"
        room = budget - estimate_request(request(asked, last_word)) - 128
        noted = cut(note, room // 2)
        room -= estimate(noted)
        files = cut(f"Files in the folder: {scope.overview.files}", room // 8)
        instructions = section("AGENTS.md", cut(scope.overview.instructions, room // 6))
        progress = _progress(before, room // 3) if before else ""
        attached = scope.attachments(room // 6)
        room -= sum(map(estimate, (files, instructions, progress, attached)))
        earlier = await conversation.so_far(room, number)
        today = f"Today is {date.fromtimestamp(scope.journal.clock())}."
        whole = request(
            earlier, f"{today} {files}", instructions, attached, asked, progress, noted, last_word
        )
        watcher = _Drafter(scope, number, lambda steps: show_draft(read_plan(steps, kept)))
        return (await ask_structured(scope.calls, whole, read, watcher)).value

    return await scope.calls.within_window(SMART, call)


def held_note(steps: Sequence[Step]) -> str:
    lines = [prompt("replan_held")]
    for step in steps:
        after = ", ".join(step.dependencies) or "nothing"
        each = f", for_each {step.for_each}" if step.for_each else ""
        lines.append(f"- {step.id} (after {after}{each}): {_work(step)}")
    return "\n".join(lines)


def _work(step: Step) -> str:
    """A model cannot make a command step, so it is shown one as a task that it could restate."""
    return step.task if step.run is None else f"Run `{step.run}`"


def _system_prompt(scope: RunScope, tools: list[str], roles: list[str]) -> str:
    settings = scope.settings
    roster = "\n".join(f"- {name}: {one_line(agent.prompt, 300)}" for name, agent in settings.agents.items())
    rules = prompt(
        "plan",
        max_steps=settings.run.max_steps,
        language=scope.language,
        tools=", ".join(tools),
        roles=", ".join(roles),
    )
    return paragraphs(rules, roster and prompt("plan_team", roster=roster))


def _progress(before: RoundState, tokens: int) -> str:
    # After a follow-up there may be no analysis yet: it is made beside this call.
    reasoning = before.analysis.reasoning if before.analysis else ""
    judged = section("Review of that work", cut(reasoning, tokens // 3))
    work = fitted([_entry(step) for step in before.steps.values()], tokens - estimate(judged))
    return paragraphs(section("Work so far", work), judged, prompt("replan"))


def _entry(step: StepState) -> tuple[str, str]:
    heading = f"Step {step.id} ({step.status}): {one_line(_work(step.spec), 400, clean=printable)}"
    if step.status is not StepStatus.COMPLETED and evidence.acted(step):
        heading += f"\nTools recorded: {'; '.join(evidence.tool_record(step))}"
    return heading, redact(step.result or step.error or "")[:RESULT_SHOWN]


def _shape(tools: list[str], roles: list[str], team: list[str], *, replanning: bool) -> ToolSpec:
    """Hints are enums, or small models write whole sentences into them."""
    text: dict[str, Any] = {"type": "string"}
    texts = {"type": "array", "items": text}
    required = {"id": text, "title": text, "task": text, "dependencies": texts}
    optional = {
        "tool_hint": text | {"enum": tools} if 0 < len(tools) <= TOOLS_ENUMERATED else text,
        "model_hint": text | {"enum": roles},
        "for_each": text,
    }
    if team:
        optional["assignee"] = text | {"enum": team}
    step = {"type": "object", "properties": required | optional, "required": list(required)}
    properties: dict[str, Any] = {"steps": {"type": "array", "items": step}, "answer": text}
    if replanning:
        properties["discard"] = texts
    parameters = {"type": "object", "properties": properties, "required": ["steps"]}
    return ToolSpec("plan", "Give the plan.", parameters)


class _Drafter(Reporter):
    """Hands on the steps that are whole so far, each time there is one more."""

    def __init__(self, scope: RunScope, number: int, show: Callable[[list[object]], None]) -> None:
        super().__init__(scope.journal, number, "plan", SMART)
        self._show = show
        self._streamed = ""
        self._shown = 0

    def text(self, delta: str) -> None:
        if self._shown >= STEPS_DRAFTED:
            return
        self._streamed += delta
        if "}" in delta and len(steps := whole_objects(self._streamed)) > self._shown:
            self._shown = len(steps)
            self._show(steps)

    def arguments(self, delta: str) -> None:
        self.text(delta)

    def retrying(self, reason: str, delay: float) -> None:
        if self._shown:
            self._show([])
        self._streamed, self._shown = "", 0
        super().retrying(reason, delay)
