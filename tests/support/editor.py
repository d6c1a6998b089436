"""An editor, built on the protocol's own client. It keeps what it is shown, and answers as a test says."""

import asyncio

from acp import schema


class Editor:
    """`choose` is given each request for permission, and gives an option's id. `fill_in` answers a form."""

    def __init__(self):
        self.updates, self.requests, self.forms = [], [], []
        self.choose, self.fill_in = _allow_once, None
        self._heard = asyncio.Event()

    async def open(self, agent, folder, servers=()):
        self.agent = agent
        forms = schema.ElicitationCapabilities(form={}) if self.fill_in is not None else None
        await agent.initialize(1, schema.ClientCapabilities(elicitation=forms))
        self.opened = await agent.new_session(str(folder), mcp_servers=list(servers))
        self.id = self.opened.session_id

    async def send(self, *blocks):
        blocks = [schema.TextContentBlock(text=each) if isinstance(each, str) else each for each in blocks]
        return (await self.agent.prompt(self.id, blocks)).stop_reason

    async def until(self, happened):
        async with asyncio.timeout(30):
            while not happened():
                await self._heard.wait()
                self._heard.clear()

    def of(self, kind):
        return [update for update in self.updates if update.session_update == kind]

    def said(self, kind="agent_message_chunk"):
        return "".join(update.content.text for update in self.of(kind))

    @property
    def plan(self):
        return [(entry.content, entry.status) for entry in self.of("plan")[-1].entries]

    @property
    def calls(self):
        """Each tool call as it stands after its updates, by its title."""
        calls = {each.tool_call_id: dict(each) for each in self.of("tool_call")}
        assert len(calls) == len(self.of("tool_call"))
        for update in self.of("tool_call_update"):
            calls[update.tool_call_id] |= {key: value for key, value in update if value is not None}
        return {call["title"]: call for call in calls.values()}

    async def session_update(self, session_id, update, **_):
        self.updates.append(update)
        self._heard.set()

    async def request_permission(self, session_id, tool_call, options, **_):
        assert tool_call.tool_call_id in [each.tool_call_id for each in self.of("tool_call")]
        self.requests.append((tool_call, options))
        self._heard.set()
        chosen = await self.choose(tool_call)
        return {
            "outcome": {"outcome": "selected", "optionId": chosen} if chosen else {"outcome": "cancelled"}
        }

    async def create_elicitation(self, message, mode, **_):
        self.forms.append((message, mode.requested_schema.properties))
        self._heard.set()
        if isinstance(self.fill_in, Exception):
            raise self.fill_in
        return await self.fill_in if asyncio.isfuture(self.fill_in) else self.fill_in


async def _allow_once(call):
    return "once"
