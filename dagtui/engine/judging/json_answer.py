"""The answer of a run that was given a schema for it: bare JSON that fits."""

from dagtui.engine.model_calls import Reporter
from dagtui.engine.prompts import paragraphs, section
from dagtui.engine.scope import RunScope
from dagtui.engine.shaping import complete_constrained, schema_prompt, shaped
from dagtui.errors import DagtuiError
from dagtui.messages import Message
from dagtui.models.protocol import NoModel, Request
from dagtui.settings.schema import SMART
from dagtui.text import one_line

CHANCES = 3


async def fitting_answer(scope: RunScope, round_number: int, draft: str) -> str:
    """Give the draft if no schema is set, and else its JSON, which the model rewrites until it fits."""
    if (schema := scope.state.start.schema) is None:
        return draft
    given = paragraphs(f"Goal: {scope.request}", section("The answer so far", draft))
    opening = Message.of("user", paragraphs(given, schema_prompt("answer_as_json", schema)))
    answer, messages = await shaped(draft, schema), [opening]
    for _ in range(CHANCES):
        if not answer.faults:
            break
        reporter = Reporter(scope.journal, round_number, "answer", SMART)
        try:
            request = Request("answer", SMART, tuple(messages))
            reply = await complete_constrained(scope.calls, request, schema, reporter)
        except NoModel:
            break
        answer = await shaped(reply.text, schema)
        objection = schema_prompt("answer_misfit", schema, faults=answer.listed)
        messages = [opening, reply, Message.of("user", objection)]
    if answer.faults:
        raise DagtuiError(
            f"The answer does not fit the schema. {one_line('; '.join(answer.faults), 400).rstrip('.')}.",
            "A resume asks for the answer again, and can name another --model.",
        )
    return answer.text
