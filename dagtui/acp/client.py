"""The editor, as one session sees it."""

from collections.abc import Iterable, Mapping, Sequence

from acp import Client, schema

Update = (
    schema.UserMessageChunk
    | schema.AgentMessageChunk
    | schema.AgentThoughtChunk
    | schema.ToolCallStart
    | schema.ToolCallProgress
    | schema.AgentPlanUpdate
    | schema.AvailableCommandsUpdate
)


class Editor:
    """An editor that `has_forms` can ask the user for text while a turn goes on."""

    def __init__(self, client: Client, session_id: str, has_forms: bool) -> None:
        self._client, self._session_id, self.has_forms = client, session_id, has_forms

    async def show(self, updates: Iterable[Update]) -> None:
        for update in updates:
            await self._client.session_update(self._session_id, update)

    async def permit(
        self, call: schema.ToolCallUpdate, options: Sequence[schema.PermissionOption]
    ) -> str | None:
        """Give the id of the option that the user chose, or None if the request was dismissed."""
        outcome = (await self._client.request_permission(self._session_id, call, list(options))).outcome
        return outcome.option_id if isinstance(outcome, schema.AllowedOutcome) else None

    async def fill_in(
        self, message: str, fields: Mapping[str, schema.ElicitationStringPropertySchema]
    ) -> Mapping[str, object]:
        """Give what the user entered in a form, which is nothing if they declined it."""
        form = schema.ElicitationSchema(type="object", properties=dict(fields))
        mode = schema.ElicitationFormSessionMode(session_id=self._session_id, requested_schema=form)
        response = await self._client.create_elicitation(message, mode)
        return (response.content or {}) if isinstance(response, schema.AcceptElicitationResponse) else {}
