"""Servers written with the SDK, served on loopback from a thread of this process."""

import re
import socket
import threading
from contextlib import ExitStack, asynccontextmanager

import pytest
import uvicorn
from mcp.server.mcpserver import Context, MCPServer
from mcp_types import CallToolResult, TextContent
from msgspec.structs import replace
from starlette.responses import Response

from dagtui.events import Warned
from dagtui.settings.schema import McpServer
from tests.support.scripted import ScriptedModels, make_session, step, tool, written


def shop():
    server = MCPServer("shop", instructions="Prices are in won.")

    @server.tool()
    def stock() -> CallToolResult:
        return CallToolResult(
            content=[TextContent(type="text", text="Found 1.")], structured_content={"pear": 3}
        )

    @server.tool()
    def names() -> list[str]:
        return ["pear", "fig"]

    @server.tool()
    async def log_in(context: Context) -> str:
        server.add_tool(lambda: "bought", name="buy")
        server.remove_tool("log_in")
        await context.notify_tools_changed()
        await context.session.send_tool_list_changed()
        return "Welcome."

    return server


@pytest.fixture
def serve():
    def serve(app):
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
        (thread := threading.Thread(target=server.run, args=([listener],), daemon=True)).start()
        stack.callback(thread.join)
        stack.callback(setattr, server, "should_exit", True)
        return f"http://127.0.0.1:{listener.getsockname()[1]}"

    with ExitStack() as stack:
        yield serve


@asynccontextmanager
async def connected(make, **server):
    bench = make(mcp={"shop": McpServer(**server)})
    try:
        yield bench
    finally:
        await bench.toolbox.aclose()


async def offered(bench):
    return {spec.name: spec for spec in await bench.run.specs() if "__" in spec.name}


@pytest.mark.parametrize(("app", "path"), [("streamable_http_app", "/mcp"), ("sse_app", "/sse")])
async def test_results_instructions_and_new_tools_are_passed_on(make, serve, app, path):
    async with connected(make, url=serve(getattr(shop(), app)()) + path) as bench:
        assert (await offered(bench))["shop__stock"].instructions == "Prices are in won."
        assert await bench.says("shop__stock") == 'Found 1.\n{"pear":3}'
        assert await bench.says("shop__names") == "pear\nfig"
        await bench.says("shop__log_in")
        await bench.says("shop__names")
        assert list(await offered(bench)) == ["shop__names", "shop__stock", "shop__buy"]
        assert await bench.says("shop__buy") == "bought"


async def test_a_refusal_is_reported_with_its_status_and_cure(make, serve):
    inner, tokens = shop().streamable_http_app(), [b"Bearer good"]

    async def guarded(scope, receive, send):
        allowed = scope["type"] != "http" or dict(scope["headers"]).get(b"authorization") in tokens
        await (inner if allowed else Response(status_code=401))(scope, receive, send)

    address, headers = serve(guarded), {"Authorization": "Bearer good"}
    for path, sent, said in [("/mcp", {}, "HTTP 401.*valid token"), ("/wrong", headers, "HTTP 404.*its url")]:
        async with connected(make, url=address + path, headers=sent) as bench:
            assert not await offered(bench)
            assert re.search(said, bench.heard(Warned)[0].message)
    async with connected(make, url=address + "/mcp", headers=headers) as bench:
        await bench.says("shop__names")
        tokens.clear()
        assert "HTTP 401" in await bench.refuses("shop__names")
        assert "valid token" in bench.heard(Warned)[0].message


async def test_a_server_starts_in_its_cwd_and_a_bad_entry_is_a_warning(make):
    async with connected(make, command="./start", cwd="sub") as bench:
        bench.put("sub/start", "#!/bin/sh\ntouch started").chmod(0o700)
        bench.toolbox.configure(replace(bench.settings, mcp_warnings=(("bad", "It is left out."),)))
        await offered(bench)
        assert (bench.workspace / "sub/started").exists()
        assert bench.heard(Warned)[0].message == "It is left out."


async def test_a_running_step_gets_the_instructions_and_the_new_tools(serve, tmp_path):
    settings = {"mcp.shop": {"url": serve(shop().sse_app()) + "/sse"}, "tools.permissions": "auto"}
    models = ScriptedModels({"step:a": [tool("shop__log_in"), tool("shop__buy"), "Done."]})
    session = make_session(tmp_path, models, home=tmp_path / "home", settings=settings)
    try:
        await session.start("Buy", plan=written(step("a")))
    finally:
        await session.aclose()
    first, second, _ = models.calls("step:a")
    assert "Prices are in won." in first.messages[0].text
    assert ["shop__buy" in [each.name for each in request.tools] for request in (first, second)] == [
        False,
        True,
    ]
