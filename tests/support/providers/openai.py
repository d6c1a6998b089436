"""OpenAI's chat completions, which most local servers and gateways speak too."""

from tests.support.providers.script import Cut
from tests.support.providers.server import ProviderServer, event

_FRAME = {"id": "chatcmpl-1", "created": 1, "model": "m"}


class OpenAIServer(ProviderServer):
    model = "openai/test-model"
    prefix = "/v1"
    can_stream = True

    def is_chat(self, path):
        return path == "/v1/chat/completions"

    def forced_tool(self, body):
        if body.get("tool_choice", "auto") not in ("auto", "none"):
            return body["tools"][0]["function"]["name"]
        return None

    def document(self, reply, call):
        if self.can_stream and call.body.get("stream"):
            return None
        calls = [
            {"id": f"call_{number}", "type": "function", "function": {"name": t.name, "arguments": t.encoded}}
            for number, t in enumerate(reply.tools)
        ]
        message = {"role": "assistant", "content": "".join(reply.pieces), "tool_calls": calls or None}
        choice = {"index": 0, "message": message, "finish_reason": _reason(reply)}
        return _FRAME | {"object": "chat.completion", "choices": [choice], "usage": _usage(reply)}

    def body_frames(self, reply):
        yield _delta({"role": "assistant", "content": ""})
        if reply.thinking:
            yield _delta({"reasoning_content": reply.thinking})
        for piece in reply.pieces:
            yield _delta({"content": piece})
        for number, tool in enumerate(reply.tools):
            index = number if tool.index is None else tool.index
            call_id = f"call_{len(self.calls)}_{number}" if tool.id is None else tool.id
            function = {"name": tool.name, "arguments": ""}
            opening = {"index": index, "id": call_id, "type": "function", "function": function}
            yield _delta({"tool_calls": [opening]})
            half = len(tool.encoded) // 2
            for part in (tool.encoded[:half], tool.encoded[half:]):
                yield _delta({"tool_calls": [{"index": index, "function": {"arguments": part}}]})

    def end_frames(self, reply):
        yield _delta({}, _reason(reply))
        if reply.usage:
            yield _chunk(choices=[], usage=_usage(reply))
        yield "data: [DONE]\n\n"

    def error_body(self, error):
        kind = "server_error" if error.status >= 500 else "invalid_request_error"
        return {"error": {"message": error.message, "type": kind, "param": None, "code": error.code}}


class OpenAIThroughLitellm(OpenAIServer):
    transport = "litellm"


def _reason(reply):
    return reply.finish or ("length" if reply.cut is Cut.LENGTH else "tool_calls" if reply.tools else "stop")


def _usage(reply):
    return reply.usage and {
        "prompt_tokens": reply.usage[0],
        "completion_tokens": reply.usage[1],
        "total_tokens": sum(reply.usage),
        "prompt_tokens_details": {"cached_tokens": reply.cached},
        **reply.more_usage,
    }


def _delta(delta, finish=None):
    return _chunk(choices=[{"index": 0, "delta": delta, "finish_reason": finish}])


def _chunk(**fields):
    return event(_FRAME | {"object": "chat.completion.chunk"} | fields)
