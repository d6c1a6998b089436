"""Loopback servers that speak the model providers' protocols, for tests through the real client.

def handler(call):
    if call.purpose == "plan":
        return {"steps": [{"id": "a", "task": "Look"}]}
    return {"analysis": {"achieved": True, "confidence": 1}}.get(call.purpose, "Done.")

with OpenAIServer(handler) as server:
    run(["dagtui", "run", "Go", "--model", server.model, "--api-base", server.api_base])
"""

from tests.support.providers.anthropic import AnthropicServer
from tests.support.providers.gemini import GeminiServer
from tests.support.providers.ollama import OllamaServer, OllamaThroughLitellm
from tests.support.providers.openai import OpenAIServer, OpenAIThroughLitellm
from tests.support.providers.responses import ResponsesServer
from tests.support.providers.script import Call, Cut, Error, Reply, Tool, in_turn

__all__ = [
    "AnthropicServer",
    "Call",
    "Cut",
    "Error",
    "GeminiServer",
    "OllamaServer",
    "OllamaThroughLitellm",
    "OpenAIServer",
    "OpenAIThroughLitellm",
    "Reply",
    "ResponsesServer",
    "Tool",
    "in_turn",
]
