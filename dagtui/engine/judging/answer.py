"""The answer: streamed by `smart` when the goal was achieved, and put together from the results otherwise."""

import re

from msgspec.structs import replace

from dagtui.engine.context import evidence, sections
from dagtui.engine.context.results import Reader, Results
from dagtui.engine.context.sections import Section, compose, fixed, shortened
from dagtui.engine.model_calls import Reporter
from dagtui.engine.prompts import paragraphs, prompt, section
from dagtui.engine.prompts.language import KOREAN
from dagtui.engine.prompts.truncation import cut
from dagtui.engine.reruns import ended_by_itself
from dagtui.engine.scope import RunScope
from dagtui.engine.shaping import complete_constrained, schema_prompt
from dagtui.events import AnswerDelta, AnswerReset, Decision, StepStatus, Warned
from dagtui.figures import counted
from dagtui.messages import Message
from dagtui.models.protocol import AccountError, ModelError, Request
from dagtui.models.tokens import estimate
from dagtui.redaction import last_characters
from dagtui.settings.schema import SMART
from dagtui.state import RoundState, StepState
from dagtui.state.conditions import is_deferred
from dagtui.text import fenced, one_line

NOTHING_ACHIEVED = "(goal not achieved)"
FAILURES_LISTED = 10
COMMAND_LINES, COMMAND_CHARACTERS = 200, 20_000
_RULE = "\n\n---\n\n"
_NOT_ACHIEVED = {False: "**The goal was not achieved.**", True: "**목표를 달성하지 못했습니다.**"}
_WAITING = {False: "**The run stopped to wait for you.**", True: "**실행을 멈추고 사용자를 기다립니다.**"}
_MORE_FAILURES = {False: "and {:,} more", True: "외 {:,}개"}
_SOURCES = {False: "Sources", True: "출처"}
_WHY_NO_MORE = {
    Decision.STOP_OUT_OF_ROUNDS: ("The limit on rounds was reached.", "라운드 한도에 도달했습니다."),
    Decision.STOP_CONFIDENT: ("Trying again is unlikely to help.", "다시 시도해도 달라질 가능성이 낮습니다."),
    Decision.STOP_NOTHING_NEW: ("The planner had nothing new to try.", "새로 시도할 단계가 없습니다."),
}


async def achieved_answer(scope: RunScope, round_: RoundState) -> str:
    if command := scope.state.typed_command:
        return _output_of(command)
    steps = list(round_.steps.values())
    if round_.analysis is None:
        return _final_results(steps)
    if len(steps) == 1 and not steps[0].spec.kept and (result := (steps[0].result or "").strip("\n")):
        answer = result
    else:
        answer = await _streamed(scope, round_)
    if scope.state.start.schema:
        return answer
    uncited = [source for source in evidence.sources(steps) if source not in answer]
    listed = section(_SOURCES[scope.language == KOREAN], "\n".join(f"- <{source}>" for source in uncited))
    return paragraphs(answer, listed)


def unachieved_answer(scope: RunScope, why: str = "") -> str:
    """Say that the goal was not achieved and why, then give each completed result."""
    if (command := scope.state.typed_command) and command.status is StepStatus.FAILED and not why:
        return _output_of(command)
    round_, korean = scope.state.last_round, scope.language == KOREAN
    steps = list(round_.steps.values()) if round_ else []
    if round_ and round_.decision is Decision.ANSWER and not scope.state.follow_up_waiting:
        # The goal was achieved, and the run ended before its answer was written out.
        short = round_.analysis.final_answer if round_.analysis else ""
        return _RULE.join(filter(None, [paragraphs(why, short), _under_ids(steps)]))
    if round_ and not why and round_.decision is Decision.STOP_WAITING:
        return _while_waiting(steps, korean)
    if round_ and not why:
        no_more = _WHY_NO_MORE[round_.decision][korean] if round_.decision in _WHY_NO_MORE else ""
        why = f"{round_.analysis.reasoning} {no_more}".strip() if round_.analysis else ""
    failed = [step for step in _failures(steps) if (step.error or "") not in why]
    opening = paragraphs(f"{_NOT_ACHIEVED[korean]} {why}".strip(), _list_of_errors(failed, korean))
    reports = [step for step in failed[:FAILURES_LISTED] if step.is_agent and step.result]
    results = _RULE.join(filter(None, [_under_ids(steps), *map(_under_id, reports)]))
    return opening + _RULE + results if results else paragraphs(opening, NOTHING_ACHIEVED)


def _list_of_errors(steps: list[StepState], korean: bool) -> str:
    lines = list(map(_error_line, steps[:FAILURES_LISTED]))
    if (unlisted := len(steps) - len(lines)) > 0:
        lines.append(f"- {_MORE_FAILURES[korean].format(unlisted)}")
    return "\n".join(lines)


def _error_line(step: StepState) -> str:
    item = f" ({one_line(step.spec.title, 100)})" if step.item is not None else ""
    return f"- `{step.id}`{item}: {one_line(step.error or '', 400)}"


def _failures(steps: list[StepState]) -> list[StepState]:
    """A fan-out's items stand for it, unless it failed to save them. Optional steps come last."""
    unsaved = [step for step in steps if step.children and step.cause == "save"]
    return unsaved + sorted(
        filter(ended_by_itself, evidence.leaves(steps)), key=lambda step: step.spec.optional
    )


def _while_waiting(steps: list[StepState], korean: bool) -> str:
    """Say what waits for the user and what has failed, then give the latest results: a sample's, for one."""
    notable = [step for step in steps if is_deferred(step) and not step.blocked_by]
    notable += _failures(steps)
    opening = paragraphs(_WAITING[korean], _list_of_errors(notable, korean))
    return _RULE.join(filter(None, [opening, _under_ids(_final_steps(steps))]))


async def _streamed(scope: RunScope, round_: RoundState) -> str:
    assert round_.analysis
    analysis, steps = round_.analysis, list(round_.steps.values())
    system = (await scope.calls.profile(SMART)).prompt("answer", language=scope.language)
    reader = Reader(round_.number, None, SMART, f"Write the answer to this goal: {scope.request}")
    schema = scope.state.start.schema
    sources = "\n".join(evidence.sources(steps))
    checks = [("The run", check) for check in round_.checks]
    shared = sections.shared_by_run(scope)
    parts = {
        "conversation": replace(shared["conversation"], share=1 / 4),
        "goal": shared["goal"],
        "results": Section(Results(scope, evidence.leaves(steps), reader).within, 1),
        "sources": shortened(lambda tokens: section("Sources", cut(sources, tokens)), 1 / 8),
        "checks": shortened(lambda tokens: evidence.checks_within(checks, tokens), 1 / 16),
        "review": shortened(
            lambda tokens: section("Review of the results", cut(analysis.reasoning, tokens)), 1 / 8
        ),
        # With no request at the end, a small model carries the record on, headings and all.
        "request": fixed(
            schema_prompt("answer_as_json", schema)
            if schema
            else prompt("answer_now", language=scope.language)
        ),
    }

    async def call(budget: int) -> Message:
        given = await compose(list(parts), parts, budget - estimate(system) - 96)
        request = Request("answer", SMART, (Message.of("system", system), Message.of("user", given)))
        if schema:  # It is not streamed, since it may yet have to be mended.
            reporter = Reporter(scope.journal, round_.number, "answer", SMART)
            return await complete_constrained(scope.calls, request, schema, reporter)
        return await scope.calls.complete(request, _Streamer(scope.journal, round_.number, "answer", SMART))

    try:
        answer = (await scope.calls.within_window(SMART, call)).text
    except AccountError:
        raise
    except ModelError as error:
        message = f"The answer could not be written out, so this is the analysis's short one. {error.cause}"
        scope.journal.emit(Warned("ANSWER_FAILED", message))
        answer = ""
    return answer if answer.strip() else analysis.final_answer or _under_ids(steps) or analysis.reasoning


def _final_results(steps: list[StepState]) -> str:
    """A fan-out that saved its rows is only named, since its results are in that file."""
    last = _final_steps(steps)
    tables = [step for step in last if step.fans_out and step.spec.save]
    saved = [f"Saved {counted(len(step.children), 'row')} to {step.spec.save}." for step in tables]
    final = evidence.leaves(step for step in last if not (step.fans_out and step.spec.save))
    return paragraphs((final[0].result or "").strip("\n") if len(final) == 1 else _under_ids(final), *saved)


def _final_steps(steps: list[StepState]) -> list[StepState]:
    """Give the steps that have results, and that no other such step depends on."""
    given = [step for step in steps if step.status is StepStatus.COMPLETED or step.children]
    needed = {name for step in given for name in step.spec.dependencies}
    return [step for step in given if step.id not in needed]


def _under_ids(steps: list[StepState]) -> str:
    completed = [step for step in evidence.leaves(steps) if step.status is StepStatus.COMPLETED]
    return _RULE.join(map(_under_id, completed))


def _under_id(step: StepState) -> str:
    return f"**{step.id}**\n\n{_as_markdown(step)}"


def _output_of(command: StepState) -> str:
    """Give what a `!command` printed, so that the user reads it and later runs are told of it."""
    output = (command.result or "").strip("\n")
    end = "\n".join(last_characters(output, COMMAND_CHARACTERS).split("\n")[-COMMAND_LINES:])
    cut_note = "This is the end of the output. The step's detail has more." if end != output else ""
    # The error of a command that ran quotes its last line, which the output has already.
    why = re.sub(r"(status -?\d+): .*", r"\1.", command.error or "", count=1)
    return paragraphs(cut_note, fenced(end) if end.strip() else "", why) or "(no output)"


def _as_markdown(step: StepState) -> str:
    """A command's output is not Markdown, so it goes in a fence that it cannot close."""
    result = (step.result or "").strip("\n")
    if not result.strip():
        return "(no output)"
    return result if step.spec.run is None else fenced(result)


class _Streamer(Reporter):
    def text(self, delta: str) -> None:
        self._journal.emit(AnswerDelta(delta))

    def retrying(self, reason: str, delay: float) -> None:
        if self._journal.state.answer:
            self._journal.emit(AnswerReset())
        super().retrying(reason, delay)
