"""What a step's agent is told when it starts."""

from dataclasses import replace

from dagtui.engine.context import evidence, sections
from dagtui.engine.context.sections import compose, fixed, shortened
from dagtui.engine.prompts import paragraphs, prompt
from dagtui.engine.prompts.profiles import Profile
from dagtui.engine.prompts.truncation import cut, fitted
from dagtui.engine.steps.attempt import Attempt
from dagtui.messages import Message
from dagtui.models.tokens import estimate, estimate_message
from dagtui.state import RoundState, StepState
from dagtui.text import one_line

DEPENDENCIES_CUT = "[Dependency context truncated]"
DEPENDENCY_TOKENS = 24_000
TOKENS_EACH = 200  # A wide fan-out gets more than that in all, so that each child is heard.
SIBLINGS_LISTED = 8


async def brief(attempt: Attempt, profile: Profile, tools: list[str], tokens: int) -> tuple[Message, Message]:
    """Give the opening messages. They leave about half of the tokens for the work."""
    scope, step = attempt.scope, attempt.step
    parts = sections.of_run(scope)
    task = _task(step, tools)
    goal = sections.goal(scope)
    if scope.request in step.spec.task:
        goal = goal.removeprefix(f"Goal: {scope.request}").strip()
    parts |= {
        "goal": fixed(goal),
        "task": fixed(task),
        "audience": fixed(_audience(attempt)),
        "siblings": shortened(lambda room: cut(_siblings(attempt), room), 1 / 8),
        "earlier_attempts": shortened(lambda room: cut(_earlier_attempts(step), room), 1 / 4),
        "conversation": replace(parts["conversation"], share=1 / 2),
        "attachments": replace(parts["attachments"], share=1 / 2 if step.spec.dependencies else 1),
        "dependencies": shortened(lambda room: _dependencies(attempt.round, step, room), 1),
    }
    rules = profile.prompt("step", language=scope.language)
    system = paragraphs(
        rules, await compose(profile.step_system, parts, tokens * 3 // 4), attempt.member.prompt
    )
    images = sections.attached_images(scope)
    never_cut = estimate_message(Message.of("user", system, *images))
    given = await compose(profile.step_request, parts, (tokens - never_cut + estimate(goal + task)) // 2)
    return Message.of("system", system), Message.of("user", given, *images)


def _task(step: StepState, tools: list[str]) -> str:
    spec = step.spec
    lines = [f"Your task: {spec.task}"]
    if step.item is not None and step.item not in spec.task:
        lines.append(f"Item: {step.item}")
    if spec.tool_hint:
        lines.append(f"{'Suggested tool' if spec.tool_hint in tools else 'Hint'}: {spec.tool_hint}")
    if spec.check:
        lines.append(prompt("step_check", command=spec.check))
    return "\n".join(lines)


def _audience(attempt: Attempt) -> str:
    """Say who will read the step's result."""
    if attempt.lists_items:
        return prompt("full/audience_list")
    if attempt.scheduler.dependents(attempt.step):
        return prompt("full/audience_steps")
    return prompt("full/audience_user") if len(attempt.round.steps) == 1 and not attempt.step.parent else ""


def _siblings(attempt: Attempt) -> str:
    step = attempt.step
    lines: list[str] = []
    for other in attempt.scheduler.alongside(step):
        if len(lines) == SIBLINGS_LISTED:
            lines.append("- and more")
            break
        if other.parent and other.parent == step.parent:
            lines.append(f"- your task, for {one_line(other.item or '', 60)}")
        else:
            work = other.spec.task or f"$ {other.spec.run}"
            lines.append(f"- {one_line(f'{other.spec.title}: {work}' if other.spec.title else work, 160)}")
    return "\n".join([prompt("full/siblings"), *lines]) if lines else ""


def _dependencies(round_: RoundState, step: StepState, tokens: int) -> str:
    # A child has its own item. The whole list would be paid for once by every child.
    source = round_.steps[step.parent].spec.for_each if step.parent else None
    steps = evidence.leaves(round_.steps[name] for name in step.spec.dependencies if name != source)
    entries = [(evidence.heading(each), evidence.outcome(each)) for each in steps]
    tokens = min(tokens, max(DEPENDENCY_TOKENS, TOKENS_EACH * len(entries)))
    return fitted(entries, tokens, DEPENDENCIES_CUT)


def _earlier_attempts(step: StepState) -> str:
    record = [f"- {line}" for line in evidence.record_of_acts(step.earlier)]
    return prompt("step_again", record="\n".join(record)) if record else ""
