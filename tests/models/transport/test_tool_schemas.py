"""An MCP tool's schema is narrowed only for a provider that needs it."""

import json

import pytest

from dagtui.tools.protocol import ToolSpec
from tests.support.providers import AnthropicServer, Error, GeminiServer, OllamaServer, OpenAIServer
from tests.support.providers.calling import asking

ORDER = {"oneOf": [{"const": "up"}, {"const": "down"}], "default": "up"}
SORT = ToolSpec("shop__sort", "Sort.", {"type": "object", "properties": {"order": ORDER}})


def was_whole(call):
    sent = json.dumps(call.body["tools"])
    assert json.dumps(ORDER) in sent or '"enum": ["up", "down"]' in sent
    return json.dumps(ORDER) in sent


@pytest.mark.parametrize(
    ("kind", "whole"),
    [(OpenAIServer, True), (AnthropicServer, True), (OllamaServer, False), (GeminiServer, False)],
)
async def test_each_provider_gets_every_choice(kind, whole, serve, connect, heard):
    server = serve("Done.", kind=kind)
    await connect(server).complete(asking(tools=[SORT]), heard)
    assert was_whole(server.calls[0]) is whole


async def test_a_server_that_refuses_a_schema_gets_the_narrow_one_from_then_on(serve, connect, heard):
    server = serve(lambda call: Error(400, "JSON Schema not supported") if was_whole(call) else "Done.")
    models = connect(server)
    for _ in range(2):
        assert (await models.complete(asking(tools=[SORT]), heard)).text == "Done."
    assert list(map(was_whole, server.calls)) == [True, False, False]
