"""The planning call: what the model is asked, and the draft that shows while it replies."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from dagtui.engine.context import evidence, sections
from dagtui.engine.context.sections import compose, fixed, shortened
from dagtui.engine.context.step_schema import step_schema
from dagtui.engine.model_calls import Reporter
from dagtui.engine.prompts import paragraphs, prompt, section
from dagtui.engine.prompts.language import KOREAN
from dagtui.engine.prompts.profiles import Profile
from dagtui.engine.prompts.truncation import cut, cut_to_characters, fitted
from dagtui.engine.scope import RunScope
from dagtui.events import ChangesHeld, StepStatus
from dagtui.messages import Message
from dagtui.models.jsontext import whole_objects
from dagtui.models.protocol import Request
from dagtui.models.structured import ask_structured
from dagtui.models.tokens import estimate, estimate_request
from dagtui.plan.model import Plan, Step
from dagtui.plan.reply_parser import read_plan
from dagtui.redaction import redact
from dagtui.settings.schema import SMART
from dagtui.state import RoundState, StepState
from dagtui.state.changes import list_paths
from dagtui.text import one_line, printable
from dagtui.tools.protocol import ToolSpec

STEPS_DRAFTED = 50  # Each draft reads and draws the whole reply again.


async def ask_for_plan(scope: RunScope, note: str, show_draft: Callable[[Plan], None]) -> Plan | None:
    """Ask `smart` for the next round's plan, with a `note` after the request. None if no reply is usable."""
    scope.tools.start_servers()  # They start while the model's transport loads, which may take seconds.
    profile, before = await scope.calls.profile(SMART), scope.state.last_round
    number = before.number + 1 if before else 1
    kept = [s.id for s in before.steps.values() if s.status is StepStatus.COMPLETED] if before else []
    tools = [spec.name for spec in await scope.tools.specs(profile=profile.name)]
    rules, shape = _rules(scope, profile, tools), _shape(scope, profile, tools, replanning=before is not None)
    parts = sections.shared_by_run(scope)
    parts |= {
        "conversation": replace(parts["conversation"], share=1),
        "progress": shortened(lambda tokens: _progress(before, profile, tokens) if before else "", 1 / 2),
        "note": shortened(lambda tokens: cut(note, tokens), 1 / 2),
        # Told only in English, a small model plans in English, and translates the names of files too.
        "language": fixed(prompt("plan_korean") if scope.language == KOREAN else ""),
    }

    def read(data: object) -> Plan | None:
        plan = read_plan(data, kept)
        nothing_more_needed = bool(kept) and isinstance(data, dict) and data.get("steps") == []
        return plan if plan.steps or plan.answer or nothing_more_needed else None

    def request(system: str, text: str) -> Request:
        asked = Message.of("user", text, *sections.attached_images(scope))
        return Request("plan", SMART, (Message.of("system", system), asked), (shape,))

    async def call(budget: int) -> Plan | None:
        system = paragraphs(rules, await compose(profile.plan_system, parts, budget))
        room = budget - estimate_request(request(system, "")) - 160
        text = await compose((*profile.plan_request, "progress", "note", "language"), parts, room)
        watcher = _Drafter(scope, number, lambda steps: show_draft(read_plan(steps, kept)))
        return (await ask_structured(scope.calls, request(system, text), read, watcher)).value

    return await scope.calls.within_window(SMART, call)


def held_note(steps: Sequence[Step]) -> str:
    lines = [prompt("replan_held")]
    for step in steps:
        after = ", ".join(step.dependencies) or "nothing"
        each = f", for_each {step.for_each}" if step.for_each else ""
        lines.append(f"- {step.id} (after {after}{each}): {_work(step)}")
        lines += [f"  check: {step.check}"] if step.check else []
    return "\n".join(lines)


def _work(step: Step) -> str:
    """A model cannot make a command step, so it is shown one as a task that it could restate."""
    return step.task if step.run is None else f"Run `{step.run}`"


def _rules(scope: RunScope, profile: Profile, tools: list[str]) -> str:
    settings = scope.settings
    roster = "\n".join(f"- {name}: {one_line(agent.prompt, 300)}" for name, agent in settings.agents.items())
    rules = profile.prompt(
        "plan",
        max_steps=settings.run.max_steps,
        language=scope.language,
        tools=", ".join(tools),
        roles=", ".join(settings.roles),
        unclear_goal=prompt("full/plan_can_ask" if scope.tools.interactive else "full/plan_cannot_ask"),
    )
    return paragraphs(rules, roster and prompt("plan_team", roster=roster))


def _progress(before: RoundState, profile: Profile, tokens: int) -> str:
    # After a follow-up there may be no analysis yet, because it is made beside this call.
    reasoning, advice = (before.analysis.reasoning, before.analysis.next) if before.analysis else ("", "")
    judged = section("Review of that work", cut(reasoning, tokens // 4))
    advised = section("What the review says to do next", cut(advice, tokens // 4))
    failed = [check for check in before.checks if not check.passed]
    checks = evidence.checks_within([("The run", check) for check in failed], tokens // 3)
    closing = paragraphs(checks, judged, advised, profile.prompt("replan"))
    entries = [_entry(step, profile.plan_result_characters) for step in before.steps.values()]
    return paragraphs(section("Work so far", fitted(entries, tokens - estimate(closing))), closing)


def _entry(step: StepState, characters: int | None) -> tuple[str, str]:
    heading = f"Step {step.id} ({step.status}): {one_line(_work(step.spec), 400, clean=printable)}"
    if step.status is not StepStatus.COMPLETED and (record := evidence.record_of_acts([*step.earlier, step])):
        heading += f"\nTools recorded: {'; '.join(record)}"
    last_check = step.checks[-1].output if step.checks and not step.checks[-1].passed else ""
    holders = [each for each in evidence.leaves([step]) if each.held]
    if holders:
        paths = [path for each in holders if each.held for path in each.held.paths]
        count = sum(each.held.files for each in holders if each.held)
        heading += "\n" + prompt("replan_unlanded", paths=list_paths(paths, count, evidence.PATHS_LISTED))
    diff = "".join(each.held.diff for each in holders if isinstance(each.held, ChangesHeld))
    details = [section("The check's output", last_check), section("The changes that did not land", diff)]
    outcome = redact("\n".join(filter(None, [step.error, step.result, *details])))
    return heading, cut_to_characters(outcome, characters)


def _shape(scope: RunScope, profile: Profile, tools: list[str], *, replanning: bool) -> ToolSpec:
    text = {"type": "string"}
    properties = {
        "steps": {"type": "array", "items": step_schema(scope.settings, tools, checks=profile.plans_checks)},
        "answer": text,
    }
    if profile.plans_checks:
        properties["check"] = text
    if replanning:
        properties["discard"] = {"type": "array", "items": text}
    return ToolSpec(
        "plan", "Give the plan.", {"type": "object", "properties": properties, "required": ["steps"]}
    )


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
