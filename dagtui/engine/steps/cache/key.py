"""What a step is given, as digests. A cached result is looked up by these, and then by what its step read."""

from dagtui.engine.result_cache import digest_of
from dagtui.engine.scope import RunScope
from dagtui.engine.steps.attempt import Attempt
from dagtui.history.cache_file import Group
from dagtui.settings.schema import Permissions
from dagtui.state import StepState


def group_of(attempt: Attempt) -> Group:
    spec = attempt.round.steps[attempt.step.parent or attempt.step.id].spec
    return Group(spec.id, digest_of(spec.task, spec.run))


async def key_of(attempt: Attempt, role: str) -> dict[str, str]:
    """Give a digest for each thing, under the words that name it in the reason for a miss."""
    step = attempt.step
    shared = (attempt.round.number, step.parent or step.id, role, attempt.assignee)
    own = {
        "its task" if step.is_agent else "its command": digest_of(step.spec.task, step.spec.run, step.item)
    }
    return own | await attempt.scope.cache.shared(shared, lambda: _shared_by_items(attempt, role))


def limits_of(scope: RunScope) -> tuple[str, ...]:
    """Name what keeps tools from a step. A result made under a limit is not reused once that is lifted."""
    tools = scope.settings.tools
    is_read_only = tools.permissions is Permissions.READ_ONLY
    return (*tools.deny, Permissions.READ_ONLY.value) if is_read_only else tuple(tools.deny)


async def told_to_models(scope: RunScope, role: str) -> dict[str, str]:
    """Give the part of the key that every model call of the run has."""
    state = scope.state
    goal = scope.request if state.start.judged or state.follow_ups else ""
    return {
        "the goal": digest_of(goal, state.answers, scope.language, state.start.schema),
        "the model": digest_of(await scope.calls.identity(role)),
        "the attachments": digest_of(scope.attached_files),
    }


def outcome_of(step: StepState) -> object:
    return step.item, step.status.value, step.result, step.error, list(map(outcome_of, step.children))


async def _shared_by_items(attempt: Attempt, role: str) -> dict[str, str]:
    scope, step, spec = attempt.scope, attempt.step, attempt.step.spec
    key = {
        "its schema": digest_of(spec.schema),
        "its check": digest_of(spec.check),
        "its sources": digest_of(attempt.round.steps[step.parent or step.id].spec.sources),
        "its options": digest_of(spec.tool_hint, spec.unconfined, spec.stop_on_error, attempt.lists_items),
    }
    if step.is_agent:
        survey, member = scope.survey, attempt.member
        found = (await survey.instructions(), await survey.own_instructions(), await survey.skills())
        key |= await told_to_models(scope, role)
        key["the instructions"] = digest_of(found, member.prompt, member.tools)
    else:
        key["the inputs"] = digest_of(sorted(scope.state.start.inputs.items()))
    source = attempt.round.steps[step.parent].spec.for_each if step.parent else None
    for name in spec.dependencies:
        if name != source:
            key[f"the result of {name}"] = digest_of(outcome_of(attempt.round.steps[name]))
    return key
