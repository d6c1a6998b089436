"""Ollama's own API, as a translation from and to OpenAI's chat format."""

import json
from typing import Any

Json = dict[str, Any]

PATH = "/api/chat"
_BESIDE_OPTIONS = ("keep_alive", "stream", "think", "tools")
_WITHOUT_EQUIVALENT = ("stream_options", "tool_choice")


def request_body(chat: Json) -> Json:
    """Translate a request. Every parameter that has no place of its own is one of the model's `options`."""
    options = {name: value for name, value in chat.items() if name not in _WITHOUT_EQUIVALENT}
    body = {"model": options.pop("model"), "messages": _messages(options.pop("messages")), "stream": False}
    if effort := options.pop("reasoning_effort", None):
        # Only gpt-oss has levels. Other models think or do not.
        body["think"] = effort if "gpt-oss" in body["model"] else effort not in ("none", "minimal")
    body |= {name: options.pop(name) for name in _BESIDE_OPTIONS if name in options}
    if form := options.pop("response_format", None):
        body["format"] = form["json_schema"]["schema"] if "json_schema" in form else "json"
    for name in ("max_tokens", "max_completion_tokens"):
        if name in options:
            options.setdefault("num_predict", options.pop(name))
    if isinstance(options.get("stop"), str):
        options["stop"] = [options["stop"]]
    return body | {"options": options}


def _messages(messages: list[Json]) -> list[Json]:
    tool_names: dict[str, str] = {}
    translated = []
    for message in messages:
        written = {"role": message["role"], **_content(message["content"])}
        if thinking := message.get("reasoning_content"):
            written["thinking"] = thinking
        for call in message.get("tool_calls", ()):
            name = tool_names[call["id"]] = call["function"]["name"]
            function = {"name": name, "arguments": json.loads(call["function"]["arguments"])}
            written.setdefault("tool_calls", []).append({"id": call["id"], "function": function})
        if call_id := message.get("tool_call_id"):
            written |= {"tool_call_id": call_id, "tool_name": tool_names[call_id]}
        translated.append(written)
    return translated


def _content(content: str | list[Json]) -> Json:
    if isinstance(content, str):
        return {"content": content}
    return {
        "content": "".join(part.get("text", "") for part in content),
        "images": [part["image_url"]["url"].partition(",")[2] for part in content if "image_url" in part],
    }


def as_chunk(line: Json) -> Json:
    """Translate one line of a reply."""
    message = line.get("message") or {}
    delta = {
        "content": message.get("content"),
        "reasoning_content": message.get("thinking"),
        "tool_calls": message.get("tool_calls"),
    }
    if not line.get("done"):
        return {"choices": [{"delta": delta}]}
    return {
        "choices": [{"delta": delta, "finish_reason": line.get("done_reason") or "stop"}],
        "usage": {
            "prompt_tokens": line.get("prompt_eval_count"),
            "completion_tokens": line.get("eval_count"),
        },
    }
