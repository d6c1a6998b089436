"""The installed `dagtui acp`, on its real streams."""

import json
import sys

from acp import schema, spawn_agent_process

from tests.e2e.test_tools import model, tool
from tests.support import notes_server
from tests.support.editor import Editor


async def test_a_step_uses_the_editors_mcp_server(dagtui):
    def add():
        return f"The sum is {(yield tool('notes__add', a=40, b=2))}."

    notes = schema.McpServerStdio(name="notes", command=sys.executable, args=[notes_server.__file__], env=[])
    editor = Editor()
    with model(add=add()) as server:
        starting = spawn_agent_process(editor, dagtui.command, "acp", env=dagtui.environment(server))
        async with starting as (agent, process):
            await editor.open(agent, dagtui.workspace, [notes])
            assert await editor.send("Add them") == "end_turn"
    assert (len(editor.requests), process.returncode) == (1, 0)
    assert "The sum is 42" in editor.said("agent_thought_chunk")
    assert "undo" in [each.name for each in editor.of("available_commands_update")[0].available_commands]


def request(id, method, **params):
    return json.dumps({"jsonrpc": "2.0", "id": id, "method": method, "params": params})


def test_each_malformed_message_gets_its_error_and_ends_nothing(dagtui):
    lines = {
        "not json": (None, -32700),
        "[" * 100_000: (None, -32700),
        "1" * 5000: (None, -32700),
        "7": (None, -32600),
        f"[{request(1, 'initialize')}]": (None, -32600),
        '{"jsonrpc": "2.0", "id": 2}': (2, -32600),
        '{"jsonrpc": "2.0", "id": 3, "method": []}': (3, -32600),
        '{"jsonrpc": "2.0", "id": [], "method": "initialize"}': (None, -32600),
        '{"jsonrpc": "2.0", "id": 0, "error": "text"}': (None, -32600),
        request(4, "no/such"): (4, -32601),
        request(5, "session/new"): (5, -32602),
        request(6, "session/new", cwd="relative", mcpServers=[]): (6, -32602),
        request(7, "session/new", cwd="/\0", mcpServers=[]): (7, -32602),
        request(8, "session/set_mode", sessionId="none", modeId="ask"): (8, -32002),
        request("last", "initialize", protocolVersion=1): ("last", None),
    }
    done = dagtui("acp", stdin="\r\n\r\n".join(lines))
    answers = [(each["id"], each.get("error", {}).get("code")) for each in done.events]
    assert (done.status, sorted(answers, key=str)) == (0, sorted(lines.values(), key=str))
