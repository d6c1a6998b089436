"""Judging a round: claims are weighed against what the tools recorded."""

from dagtui.engine.context import evidence
from dagtui.engine.judging.verdict import Verdict, pick_verdict, read_verdict
from dagtui.engine.model_calls import Reporter
from dagtui.engine.prompts import paragraphs, prompt
from dagtui.engine.prompts.truncation import TRUNCATED, fitted
from dagtui.engine.scope import RunScope
from dagtui.events import Analysed, StepStatus
from dagtui.messages import Message
from dagtui.models.protocol import Request
from dagtui.models.structured import ask_structured
from dagtui.models.tokens import estimate, estimate_request
from dagtui.settings.schema import SMART
from dagtui.state import RoundState, RunState, StepState
from dagtui.tools.protocol import ToolSpec

RESULT_SHOWN = 10_000
MANY_STEPS = 20
CHANGES_TOKENS = 4000

# Reasoning comes first, so that the verdict follows from it and not the other way round.
_FIELDS = {"reasoning": "string", "achieved": "boolean", "confidence": "number", "final_answer": "string"}
_SHAPE = ToolSpec(
    "analysis",
    "Give the verdict.",
    {
        "type": "object",
        "properties": {name: {"type": kind} for name, kind in _FIELDS.items()},
        "required": list(_FIELDS),
    },
)


async def analyse(scope: RunScope, round_: RoundState) -> None:
    system = Message.of("system", prompt("analysis", language=scope.language))
    goal = f"Goal: {scope.request}"
    steps = evidence.leaves(round_.steps.values())
    if len(steps) > MANY_STEPS:  # Some may have to be left out, and those must not be the failures.
        steps.sort(key=lambda step: step.status is not StepStatus.FAILED)
    entries = [_entry(step) for step in steps]
    changes = scope.state.changes

    def request(*parts: str) -> Request:
        return Request("analysis", SMART, (system, Message.of("user", paragraphs(goal, *parts))), (_SHAPE,))

    async def call(budget: int) -> Verdict:
        room = budget - estimate_request(request()) - 128
        attached = scope.attachments(room // 4)
        changed = evidence.changed_lines(changes, min(room // 4, CHANGES_TOKENS))
        whole = request(attached, fitted(entries, room - estimate(attached + changed)), changed)
        watcher = Reporter(scope.journal, round_.number, "analysis", SMART)
        reply = await ask_structured(scope.calls, whole, read_verdict, watcher)
        return reply.value or pick_verdict(reply.text)

    verdict = await scope.calls.within_window(SMART, call)
    if verdict.achieved and (objection := _objection(scope.state, round_)):
        verdict = Verdict(False, 1.0, objection)
    scope.journal.emit(
        Analysed(round_.number, verdict.achieved, verdict.confidence, verdict.reasoning, verdict.final_answer)
    )


def _objection(state: RunState, round_: RoundState) -> str:
    """Say what keeps a round from being achieved, whatever a model makes of it."""
    unfinished = [step for step in round_.steps.values() if step.status is not StepStatus.COMPLETED]
    if state.runs_plan_file(round_) and unfinished:
        return f"Step {unfinished[0].id} did not complete, and a plan file needs all of its steps."
    return ""


def _entry(step: StepState) -> tuple[str, str]:
    record = dict.fromkeys(
        line for attempt in (*step.earlier, step) for line in evidence.tool_record(attempt)
    )
    recorded = f"\nTools recorded: {'; '.join(record) or 'nothing'}" if step.started is not None else ""
    outcome = evidence.outcome(step)
    limit = RESULT_SHOWN + len("Result: ")
    return evidence.heading(step) + recorded, outcome[:limit] + f"\n{TRUNCATED}" * (len(outcome) > limit)
