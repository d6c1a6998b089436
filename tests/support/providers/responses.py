"""OpenAI's Responses API, to which litellm sends the calls of OpenAI's newest models."""

from tests.support.providers.openai import OpenAIServer
from tests.support.providers.script import Cut
from tests.support.providers.server import event

ENCRYPTED = "ZW5jcnlwdGVk"


class ResponsesServer(OpenAIServer):
    model = "openai/responses/gpt-5.5"

    def is_chat(self, path):
        return path == "/v1/responses"

    def forced_tool(self, body):
        choice = body.get("tool_choice")
        return choice["name"] if isinstance(choice, dict) else None

    def body_frames(self, reply):
        yield _event("response.created", response=_response("in_progress"))
        for index, item in enumerate(self._items(reply, "")):
            at = {"output_index": index, "item_id": item["id"]}
            blank = {"arguments": ""} if item["type"] == "function_call" else {}
            yield _event("response.output_item.added", output_index=index, item=item | blank)
            if item["type"] == "message":
                text = ""
                for piece in reply.pieces:
                    text += piece
                    yield _event("response.output_text.delta", **at, content_index=0, delta=piece)
                item["content"] = [{"type": "output_text", "text": text, "annotations": []}]
            elif item["type"] == "reasoning":
                summary = {"summary_index": 0, "delta": reply.thinking}
                yield _event("response.reasoning_summary_text.delta", **at, **summary)
            else:
                yield _event("response.function_call_arguments.delta", **at, delta=item["arguments"])
            yield _event("response.output_item.done", output_index=index, item=item)

    def _items(self, reply, text):
        if reply.thinking:
            summary = [{"type": "summary_text", "text": reply.thinking}]
            yield {"type": "reasoning", "id": "rs_1", "summary": summary, "encrypted_content": ENCRYPTED}
        if reply.text:
            content = [{"type": "output_text", "text": text, "annotations": []}] if text else []
            yield {
                "type": "message",
                "id": "msg_1",
                "role": "assistant",
                "status": "completed",
                "content": content,
            }
        for number, tool in enumerate(reply.tools):
            ids = {"id": f"fc_{number}", "call_id": f"call_{len(self.calls)}_{number}"}
            yield {"type": "function_call", "name": tool.name, "arguments": tool.encoded} | ids

    def end_frames(self, reply):
        read, written = reply.usage or (0, 0)
        usage = {"input_tokens": read, "output_tokens": written, "total_tokens": read + written}
        usage["input_tokens_details"] = {"cached_tokens": reply.cached}
        status = "incomplete" if reply.cut is Cut.LENGTH else "completed"
        why = {"reason": "max_output_tokens"} if reply.cut is Cut.LENGTH else None
        output = list(self._items(reply, reply.text if isinstance(reply.text, str) else ""))
        response = _response(status) | {"output": output, "usage": usage, "incomplete_details": why}
        yield _event(f"response.{status}", response=response)

    def error_frame(self, error):
        failure = {"error": {"code": "server_error", "message": error.message}}
        return _event("response.failed", response=_response("failed") | failure)


def _response(status):
    fixed = {"id": "resp_1", "object": "response", "created_at": 1, "model": "gpt-5.5", "output": []}
    return fixed | {"status": status}


def _event(kind, **fields):
    return event({"type": kind, "sequence_number": 0} | fields, kind)
