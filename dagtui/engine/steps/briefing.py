"""What a step's agent is told when it starts."""

from collections.abc import Sequence

from msgspec.structs import replace

from dagtui.engine.context import evidence, sections
from dagtui.engine.context.results import Reader, Results
from dagtui.engine.context.sections import Section, compose, fixed, shortened
from dagtui.engine.prompts import paragraphs, prompt
from dagtui.engine.prompts.profiles import Profile
from dagtui.engine.prompts.truncation import cut
from dagtui.engine.shaping import schema_prompt
from dagtui.engine.steps.attempt import Attempt
from dagtui.messages import Message
from dagtui.models.tokens import estimate, estimate_message
from dagtui.state import RoundState, StepState
from dagtui.text import one_line
from dagtui.tools.protocol import ToolSpec

SIBLINGS_LISTED = 8


async def brief(
    attempt: Attempt,
    reader: Reader,
    profile: Profile,
    tools: Sequence[ToolSpec],
    tokens: int,
    *,
    isolated: bool,
) -> tuple[Message, Message]:
    """Give the opening messages. They leave about half of the tokens for the work.

    They leave less if that lets them hold the dependencies' results whole, which may take half of the window.
    """
    scope, step = attempt.scope, attempt.step
    parts = sections.shared_by_run(scope)
    task = _task(step, [tool.name for tool in tools])
    goal = sections.goal(scope)
    if scope.request in step.spec.task:
        goal = goal.removeprefix(f"Goal: {scope.request}").strip()
    results = Results(scope, _dependencies(attempt.round, step), reader)
    parts |= {
        "goal": fixed(goal),
        "task": fixed(task),
        "mcp_servers": shortened(lambda room: cut(_mcp_instructions(tools), room), 1 / 8),
        "isolated": fixed(prompt("full/step_isolated") if isolated else ""),
        "audience": fixed(_audience(attempt)),
        "siblings": shortened(lambda room: cut(_siblings(attempt), room), 1 / 8),
        "earlier_attempts": shortened(lambda room: cut(_earlier_attempts(step), room), 1 / 4),
        "conversation": replace(parts["conversation"], share=1 / 2),
        "attachments": shortened(
            lambda room: sections.attachments(scope, room, for_step=True),
            1 / 2 if step.spec.dependencies else 1,
        ),
        "dependencies": Section(results.within, 1),
    }
    rules = profile.prompt("step", language=scope.language)
    system = paragraphs(
        rules, await compose(profile.step_system, parts, tokens * 3 // 4), attempt.member.prompt
    )
    images = sections.attached_images(scope)
    never_cut = estimate_message(Message.of("user", system, *images))
    free = tokens - never_cut - estimate(goal + task)
    window = (await scope.calls.describe(reader.role)).context_window
    room = free // 2
    if results.size <= window // 2 and (whole := results.whole(free * 15 // 16)):
        parts["dependencies"] = fixed(whole)
        room = max(room, (free + 2 * estimate(whole)) // 3)
    given = await compose(profile.step_request, parts, room + estimate(goal + task))
    return Message.of("system", system), Message.of("user", given, *images)


def _task(step: StepState, tools: list[str]) -> str:
    spec = step.spec
    lines = [f"Your task: {spec.task}"]
    if step.item is not None and step.item not in spec.task:
        lines.append(f"Item: {step.item}")
    if spec.tool_hint:
        lines.append(f"{'Suggested tool' if spec.tool_hint in tools else 'Hint'}: {spec.tool_hint}")
    if spec.retries and step.earlier and (error := step.earlier[-1].error):
        lines.append(prompt("step_retried", error=one_line(error, 600)))
    if spec.schema:
        lines.append(schema_prompt("step_schema", spec.schema))
    if spec.check:
        lines.append(prompt("step_check", command=spec.check))
    return "\n".join(lines)


def _mcp_instructions(tools: Sequence[ToolSpec]) -> str:
    by_server = {tool.name.partition("__")[0]: tool.instructions for tool in tools if tool.instructions}
    return paragraphs(
        *(prompt("mcp_instructions", server=name, text=text) for name, text in by_server.items())
    )


def _audience(attempt: Attempt) -> str:
    """Say who will read the step's result."""
    if attempt.step.spec.schema:
        return ""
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


def _dependencies(round_: RoundState, step: StepState) -> list[StepState]:
    # A child has its own item. The whole list would be paid for once by every child.
    source = round_.steps[step.parent].spec.for_each if step.parent else None
    return evidence.leaves(round_.steps[name] for name in step.spec.dependencies if name != source)


def _earlier_attempts(step: StepState) -> str:
    record = [f"- {line}" for line in evidence.record_of_acts(step.earlier)]
    return prompt("step_again", record="\n".join(record)) if record else ""
