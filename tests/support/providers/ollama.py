"""Ollama's own API."""

import json

from tests.support.providers.script import Cut
from tests.support.providers.server import ProviderServer


class OllamaServer(ProviderServer):
    model = "ollama_chat/tiny"
    content_type = "application/x-ndjson"

    def __init__(self, handler, pages=None):
        shown = {
            "capabilities": ["completion", "tools"],
            "model_info": {"general.architecture": "llama", "llama.context_length": 131_072},
        }
        usual = {"/api/tags": {"models": [{"name": "tiny:latest"}]}, "/api/show": shown}
        super().__init__(handler, usual | (pages or {}))

    def is_chat(self, path):
        return path == "/api/chat"

    def body_frames(self, reply):
        if reply.thinking:
            yield _line({"thinking": reply.thinking})
        for piece in reply.pieces:
            yield _line({"content": piece})
        for tool in reply.tools:
            yield _line(
                {"tool_calls": [{"function": {"name": tool.name, "arguments": json.loads(tool.encoded)}}]}
            )

    def end_frames(self, reply):
        counts = {"prompt_eval_count": reply.usage[0], "eval_count": reply.usage[1]} if reply.usage else {}
        yield _line({}, done=True, done_reason="length" if reply.cut is Cut.LENGTH else "stop", **counts)

    def error_body(self, error):
        return {"error": error.message}

    def error_frame(self, error):
        return json.dumps(self.error_body(error)) + "\n"


class OllamaThroughLitellm(OllamaServer):
    transport = "litellm"


def _line(message, **fields):
    message = {"role": "assistant", "content": ""} | message
    return json.dumps({"model": "tiny", "message": message, "done": False} | fields) + "\n"
