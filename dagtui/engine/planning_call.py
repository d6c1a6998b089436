"""The planning call: what the model is asked, and the draft that shows while it replies."""

from collections.abc import Callable, Sequence
from datetime import date
from typing import Any

from dagtui.engine.calls import Reporter
from dagtui.engine.context import cut, fitted
from dagtui.engine.conversation import Conversation
from dagtui.engine.prompts import paragraphs, prompt, section
from dagtui.engine.scope import RunScope
from dagtui.models.jsontext import whole_objects
from dagtui.models.protocol import Message, Request
from dagtui.models.structured import ask_structured
from dagtui.models.tokens import estimate, estimate_request
from dagtui.plan.model import Plan, Step
from dagtui.plan.reader import read_plan
from dagtui.settings.schema import FAST, SMART
from dagtui.state import RoundState
from dagtui.text import one_line
from dagtui.tools.protocol import ToolSpec

RESULT_SHOWN = 500


async def ask_for_plan(
    scope: RunScope, conversation: Conversation, note: str, show_draft: Callable[[Plan], None]
) -> Plan | None:
    """Ask `smart` for the next round's plan, with a `note` after the request. None if no reply is usable."""
    before = scope.state.last_round
    number = before.number + 1 if before else 1
    kept = [step.id for step in before.steps.values() if step.result is not None] if before else []
    system = await _system_prompt(scope)
    shape = _shape(team=bool(scope.settings.agents), replanning=before is not None)

    def read(data: object) -> Plan | None:
        plan = read_plan(data, kept)
        nothing_more_needed = bool(kept) and isinstance(data, dict) and data.get("steps") == []
        return plan if plan.steps or plan.answer or nothing_more_needed else None

    def request(*parts: str) -> Request:
        messages = (Message("system", system), Message("user", paragraphs(*parts)))
        return Request("plan", SMART, messages, (shape,))

    async def call(budget: int) -> Plan | None:
        asked = f"Goal: {scope.request}"
        room = budget - estimate_request(request(asked, note)) - 128
        files = cut(f"Files in the folder: {scope.overview.files}", room // 8)
        instructions = section("AGENTS.md", cut(scope.overview.instructions, room // 6))
        progress = _progress(scope, before, room // 3) if before else ""
        attached = scope.attachments(room // 6)
        room -= sum(map(estimate, (files, instructions, progress, attached)))
        earlier = await conversation.so_far(room, number)
        today = f"Today is {date.fromtimestamp(scope.journal.clock())}."
        whole = request(earlier, f"{today} {files}", instructions, attached, asked, progress, note)
        watcher = _Drafter(scope, number, lambda steps: show_draft(read_plan(steps, kept)))
        return (await ask_structured(scope.calls, whole, read, watcher)).value

    return await scope.calls.within_window(SMART, call)


def held_note(steps: Sequence[Step]) -> str:
    listed = "\n".join(f"- {s.id} (after {', '.join(s.dependencies) or 'nothing'}): {s.task}" for s in steps)
    return f"{prompt('replan_held')}\n{listed}"


async def _system_prompt(scope: RunScope) -> str:
    settings = scope.settings
    roster = "\n".join(f"- {name}: {one_line(agent.prompt, 300)}" for name, agent in settings.agents.items())
    rules = prompt(
        "plan",
        max_steps=settings.run.max_steps,
        language=scope.language,
        tools=", ".join(spec.name for spec in await scope.tools.specs()),
        roles=", ".join(dict.fromkeys([SMART, FAST, *settings.models])),
    )
    return paragraphs(rules, roster and prompt("plan_team", roster=roster))


def _progress(scope: RunScope, before: RoundState, tokens: int) -> str:
    entries = [
        (
            f"Step {step.id} ({step.status}): {one_line(step.spec.task or step.spec.run or '', 400)}",
            (step.result or step.error or "")[:RESULT_SHOWN],
        )
        for step in before.steps.values()
    ]
    # After a follow-up the analysis is made beside this call, and it judged another request anyway.
    analysis = None if scope.state.follow_up_waiting else before.analysis
    judged = section("Why the goal is not yet met", cut(analysis.reasoning, tokens // 3)) if analysis else ""
    return paragraphs(
        section("Work so far", fitted(entries, tokens - estimate(judged))), judged, prompt("replan")
    )


def _shape(*, team: bool, replanning: bool) -> ToolSpec:
    text = {"type": "string"}
    texts = {"type": "array", "items": text}
    required = {"id": text, "title": text, "task": text, "dependencies": texts}
    optional = dict.fromkeys(["tool_hint", "model_hint", "for_each", *["assignee"] * team], text)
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
