"""`dagtui acp`."""

import sys

from acp import run_agent

from dagtui.acp.agent import Agent
from dagtui.acp.transport import LineTransport
from dagtui.cli.console import print_stderr, write_stdout
from dagtui.cli.headless import until_signal, without_review
from dagtui.cli.invocation import Invocation
from dagtui.cli.log import start_log


def serve_editor(invocation: Invocation) -> int:
    """Speak the protocol on stdin and stdout until the editor closes them."""
    sources = without_review(invocation).sources
    start_log(sources.folders)
    if sys.stdin.isatty():
        print_stderr(
            "This command is for an editor to start, and now waits for its messages. Ctrl+C ends it."
        )
    agent = Agent(sources)

    async def serve() -> int:
        # The SDK's type asks for every method of the protocol, but it answers for those that an agent lacks.
        await run_agent(agent, LineTransport(sys.stdin.buffer, write_stdout))  # type: ignore[arg-type]
        return 0

    return until_signal(serve, agent.aclose)
