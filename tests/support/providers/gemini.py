"""Gemini's streamGenerateContent."""

import json

from tests.support.providers.script import Cut
from tests.support.providers.server import ProviderServer, event

SIGNATURE = "dGhvdWdodA=="
_STATUSES = {400: "INVALID_ARGUMENT", 404: "NOT_FOUND", 429: "RESOURCE_EXHAUSTED", 503: "UNAVAILABLE"}


class GeminiServer(ProviderServer):
    model = "gemini/gemini-3.5-flash"
    prefix = "/v1beta"

    def is_chat(self, path):
        return path.endswith(":streamGenerateContent")

    def forced_tool(self, body):
        config = body.get("toolConfig", {}).get("functionCallingConfig", {})
        names = config.get("allowedFunctionNames") or config.get("allowed_function_names") or [None]
        return names[0]

    def body_frames(self, reply):
        if reply.thinking:
            yield _parts([{"text": reply.thinking, "thought": True}])
        for piece in reply.pieces:
            yield _parts([{"text": piece}])
        calls = [{"functionCall": {"name": t.name, "args": json.loads(t.encoded)}} for t in reply.tools]
        if calls:
            if reply.thinking:  # only the first of parallel calls is signed
                calls[0]["thoughtSignature"] = SIGNATURE
            yield _parts(calls)

    def end_frames(self, reply):
        read, written = reply.usage or (0, 0)
        usage = {"promptTokenCount": read, "candidatesTokenCount": written, "totalTokenCount": read + written}
        usage |= {"cachedContentTokenCount": reply.cached} if reply.cached else {}
        reason = "MAX_TOKENS" if reply.cut is Cut.LENGTH else "STOP"
        yield _parts([{"text": ""}], {"finishReason": reply.finish or reason}, {"usageMetadata": usage})

    def error_body(self, error):
        status = _STATUSES.get(error.status, "INTERNAL")
        return {"error": {"code": error.status, "message": error.message, "status": status}}


def _parts(parts, ending=None, usage=None):
    candidate = {"content": {"role": "model", "parts": parts}, "index": 0} | (ending or {})
    return event({"candidates": [candidate], "modelVersion": "gemini-3.5-flash"} | (usage or {}))
