"""Anthropic's Messages API."""

from tests.support.providers.script import Cut
from tests.support.providers.server import ProviderServer, event

SIGNATURE = "c2lnbmVk"
_ERROR_TYPES = {
    401: "authentication_error",
    404: "not_found_error",
    429: "rate_limit_error",
    529: "overloaded_error",
}


class AnthropicServer(ProviderServer):
    model = "anthropic/claude-haiku-4-5"

    def is_chat(self, path):
        return path == "/v1/messages"

    def forced_tool(self, body):
        return body.get("tool_choice", {}).get("name")

    def body_frames(self, reply):
        # Here the input's count leaves out what came from the cache.
        usage = {"input_tokens": (reply.usage or (0,))[0] - reply.cached, "output_tokens": 1}
        usage |= {"cache_read_input_tokens": reply.cached, "cache_creation_input_tokens": 0}
        message = {"id": "msg_1", "type": "message", "role": "assistant", "content": [], "usage": usage}
        yield _event("message_start", message=message | {"model": "claude-haiku-4-5", "stop_reason": None})
        yield _event("ping")
        for index, (block, deltas) in enumerate(self._blocks(reply)):
            yield _event("content_block_start", index=index, content_block=block)
            for delta in deltas:
                yield _event("content_block_delta", index=index, delta=delta)
            yield _event("content_block_stop", index=index)

    def _blocks(self, reply):
        if reply.thinking:
            thoughts = [{"type": "thinking_delta", "thinking": part} for part in _halves(reply.thinking)]
            signature = {"type": "signature_delta", "signature": SIGNATURE}
            yield {"type": "thinking", "thinking": "", "signature": ""}, [*thoughts, signature]
        if reply.text:
            yield (
                {"type": "text", "text": ""},
                ({"type": "text_delta", "text": text} for text in reply.pieces),
            )
        for number, tool in enumerate(reply.tools):
            call_id = tool.id or f"toolu_{len(self.calls)}_{number}"
            deltas = [{"type": "input_json_delta", "partial_json": part} for part in _halves(tool.encoded)]
            yield {"type": "tool_use", "id": call_id, "name": tool.name, "input": {}}, deltas

    def end_frames(self, reply):
        reason = "max_tokens" if reply.cut is Cut.LENGTH else "tool_use" if reply.tools else "end_turn"
        reason = reply.finish or reason
        usage = {"output_tokens": (reply.usage or (0, 0))[1]}
        yield _event("message_delta", delta={"stop_reason": reason, "stop_sequence": None}, usage=usage)
        yield _event("message_stop")

    def error_body(self, error):
        kind = _ERROR_TYPES.get(error.status, "api_error" if error.status >= 500 else "invalid_request_error")
        return {"type": "error", "error": {"type": kind, "message": error.message}}

    def error_frame(self, error):
        return event(self.error_body(error), "error")


def _halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


def _event(kind, **fields):
    return event({"type": kind} | fields, kind)
