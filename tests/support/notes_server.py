"""An MCP server written with the SDK. With `--http` it prints its port and serves on loopback."""

import os
import socket
import sys

import anyio
import uvicorn
from mcp.server.mcpserver import Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError

server = MCPServer("notes")


@server.tool()
def add(a: int, b: int = 1) -> int:
    """Add two numbers."""
    return a + b


@server.tool(name="notes.find")
def find(word: str, times: int | None = None) -> str:
    if word == "nothing":
        raise ToolError("no such note")
    return word * (times or 1)


@server.tool()
def screenshot(path: str):
    return ["Here it is.", Image(path=path)]


@server.tool()
def whoami() -> str:
    return f"{os.getpid()} {os.environ.get('NOTES_USER')} {os.environ.get('OPENAI_API_KEY')}"


@server.tool()
async def hang() -> None:
    await anyio.sleep_forever()


@server.tool()
def die() -> None:
    os._exit(1)


if __name__ == "__main__":
    print("notes are ready", os.environ.get("NOTES_TOKEN", ""), file=sys.stderr, flush=True)
    if "--http" in sys.argv:
        listener = socket.create_server(("127.0.0.1", 0))
        print(listener.getsockname()[1], flush=True)
        uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="error")).run([listener])
    else:
        server.run()
