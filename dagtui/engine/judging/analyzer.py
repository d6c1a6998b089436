"""Judging a round: the steps' claims are weighed against what the tools recorded."""

from msgspec.structs import replace

from dagtui.engine.checks.of_steps import still_failing
from dagtui.engine.checks.proof import changed_tests
from dagtui.engine.checks.run_checks import verdict_on
from dagtui.engine.context import evidence, sections
from dagtui.engine.context.sections import compose, shortened
from dagtui.engine.judging.verdict import Verdict, pick_verdict, read_verdict
from dagtui.engine.model_calls import Reporter
from dagtui.engine.prompts import prompt, section
from dagtui.engine.prompts.profiles import Profile
from dagtui.engine.prompts.truncation import cut, cut_to_characters, fitted
from dagtui.engine.scope import RunScope
from dagtui.events import Analysed, StepStatus
from dagtui.messages import Message
from dagtui.models.protocol import Request
from dagtui.models.structured import ask_structured
from dagtui.models.tokens import estimate_request
from dagtui.settings.schema import SMART
from dagtui.state import RoundState, RunState, StepState
from dagtui.state.conditions import ended_well
from dagtui.tools.protocol import ToolSpec

MANY_STEPS = 20

# Reasoning comes first, so that the verdict follows from it and not the other way round.
_REQUIRED = {"reasoning": "string", "achieved": "boolean", "confidence": "number", "final_answer": "string"}
_SHAPE = ToolSpec(
    "analysis",
    "Give the verdict.",
    {
        "type": "object",
        "properties": {name: {"type": kind} for name, kind in (_REQUIRED | {"next": "string"}).items()},
        "required": list(_REQUIRED),
    },
)
_SECTIONS = ("conversation", "goal", "attachments", "steps", "commands", "checks", "diff", "dropped", "tests")


async def analyse(scope: RunScope, round_: RoundState) -> None:
    profile = await scope.calls.profile(SMART)
    system = Message.of("system", profile.prompt("analysis", language=scope.language))
    steps = evidence.leaves(round_.steps.values())
    if len(steps) > MANY_STEPS:  # Some may have to be left out, and those must not be the failures.
        steps.sort(key=lambda step: step.status is not StepStatus.FAILED)
    entries = [_entry(step, profile) for step in steps]
    commands = evidence.commands(steps, profile.command_output_characters)

    def diff(tokens: int) -> str:
        tokens = min(tokens, profile.diff_tokens)
        return evidence.changed_lines(scope.state.standing(), tokens, context=profile.diff_context)

    checks = [(f"Step {step.id}", step.checks[-1]) for step in steps if step.checks]
    checks += [("The run", check) for check in round_.checks]
    tests = ", ".join(changed_tests(scope.state))
    dropped = "\n".join(warning.message for warning in scope.state.warnings if warning.code == "NOT_LANDED")
    parts = sections.shared_by_run(scope)
    parts |= {
        "conversation": replace(parts["conversation"], share=1 / 4),
        "attachments": replace(parts["attachments"], share=1 / 4),
        "commands": shortened(lambda tokens: fitted(commands, tokens), 1 / 4),
        "checks": shortened(lambda tokens: evidence.checks_within(checks, tokens), 1 / 8),
        "tests": shortened(
            lambda tokens: tests and prompt("tests_changed", paths=cut(tests, tokens)), 1 / 16
        ),
        "dropped": shortened(
            lambda tokens: section("Work that is not in the folder", cut(dropped, tokens)), 1 / 16
        ),
        "diff": shortened(diff, 1 / 3),
        "steps": shortened(lambda tokens: fitted(entries, tokens), 1),
    }

    def request(text: str) -> Request:
        return Request("analysis", SMART, (system, Message.of("user", text)), (_SHAPE,))

    async def call(budget: int) -> Verdict:
        text = await compose(_SECTIONS, parts, budget - estimate_request(request("")) - 160)
        watcher = Reporter(scope.journal, round_.number, "analysis", SMART)
        reply = await ask_structured(scope.calls, request(text), read_verdict, watcher)
        return reply.value or pick_verdict(reply.text)

    verdict = await scope.calls.within_window(SMART, call)
    if verdict.achieved and (objection := _objection(scope.state, round_)):
        verdict = Verdict(False, 1.0, objection)
    if verdict.achieved and (failed := still_failing(round_)):
        scope.journal.emit(verdict_on(scope, round_, failed))
        return
    advice = "" if verdict.achieved else verdict.next
    scope.journal.emit(
        Analysed(
            round_.number,
            verdict.achieved,
            verdict.confidence,
            verdict.reasoning,
            verdict.final_answer,
            advice,
        )
    )


def _objection(state: RunState, round_: RoundState) -> str:
    """Say what keeps a round from being achieved, whatever a model makes of it."""
    unfinished = [step for step in round_.steps.values() if not ended_well(step)]
    if state.runs_plan_file(round_) and unfinished:
        return f"Step {unfinished[0].id} did not complete, and a plan file needs all of its steps."
    return ""


def _entry(step: StepState, profile: Profile) -> tuple[str, str]:
    attempts = (*step.earlier, step)
    record = dict.fromkeys(line for attempt in attempts for line in evidence.tool_record(attempt))
    recorded = f"\nTools recorded: {'; '.join(record) or 'nothing'}" if step.started is not None else ""
    characters = profile.analysis_result_characters
    outcome = cut_to_characters(evidence.outcome(step), characters and characters + len("Result: "))
    return evidence.heading(step, profile.task_characters) + recorded, outcome
