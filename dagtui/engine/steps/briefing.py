"""What a step's agent is told when it starts, and nothing else."""

from dagtui.engine.context import evidence
from dagtui.engine.prompts import paragraphs, prompt, section
from dagtui.engine.prompts.truncation import cut, fitted
from dagtui.engine.scope import RunScope
from dagtui.messages import Message
from dagtui.models.tokens import estimate
from dagtui.settings.schema import Agent
from dagtui.state import RoundState, StepState

DEPENDENCIES_CUT = "[Dependency context truncated]"
DEPENDENCY_TOKENS = 24_000
TOKENS_EACH = 200  # A wide fan-out gets more than that in all, so that each child is heard.


def brief(
    scope: RunScope, round_: RoundState, step: StepState, agent: Agent, tools: list[str], tokens: int
) -> tuple[Message, Message]:
    """Give the opening messages. They leave about half of the tokens for the work.

    What all steps share comes first, so that providers' caches hit.
    """
    system = paragraphs(
        prompt("step", language=scope.language),
        section("AGENTS.md", cut(scope.overview.instructions, tokens // 8)),
        agent.prompt,
    )
    task = _task(step, tools)
    goal = "" if scope.request in step.spec.task else f"Goal: {scope.request}"
    room = (tokens - estimate(system + goal + task)) // 2
    again = cut(_earlier_attempts(step), room // 4)
    attached = scope.attachments(room // 2 if step.spec.dependencies else room - estimate(again))
    room -= estimate(attached + again)
    given = paragraphs(goal, attached, _dependencies(round_, step, room), again, task)
    return Message.of("system", system), Message.of("user", given)


def _task(step: StepState, tools: list[str]) -> str:
    spec = step.spec
    lines = [f"Your task: {spec.task}"]
    if step.item is not None and step.item not in spec.task:
        lines.append(f"Item: {step.item}")
    if spec.tool_hint:
        lines.append(f"{'Suggested tool' if spec.tool_hint in tools else 'Hint'}: {spec.tool_hint}")
    return "\n".join(lines)


def _dependencies(round_: RoundState, step: StepState, tokens: int) -> str:
    # A child has its own item. The whole list would be paid for once by every child.
    source = round_.steps[step.parent].spec.for_each if step.parent else None
    steps = evidence.leaves(round_.steps[name] for name in step.spec.dependencies if name != source)
    entries = [(evidence.heading(each), evidence.outcome(each)) for each in steps]
    tokens = min(tokens, max(DEPENDENCY_TOKENS, TOKENS_EACH * len(entries)))
    return fitted(entries, tokens, DEPENDENCIES_CUT)


def _earlier_attempts(step: StepState) -> str:
    acted = filter(evidence.acted, step.earlier)
    record = dict.fromkeys(f"- {line}" for attempt in acted for line in evidence.tool_record(attempt))
    return prompt("step_again", record="\n".join(record)) if record else ""
