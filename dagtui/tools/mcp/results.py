"""Reading what an MCP tool gave back."""

import json
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from dagtui.messages import Image
from dagtui.tools.tool import ToolResult

if TYPE_CHECKING:
    from mcp_types import CallToolResult, ContentBlock


def read_result(result: "CallToolResult") -> ToolResult:
    """The images are as the server sent them, and have yet to be checked."""
    images = tuple(filter(None, map(_image_in, result.content)))
    pieces = [_text_in(block) for block in result.content if not _image_in(block)]
    if result.structured_content is not None and not _repeats(result.structured_content, pieces):
        pieces.append(json.dumps(result.structured_content, ensure_ascii=False, separators=(",", ":")))
    text = "\n".join(pieces) or ("" if images else "[No output.]")
    return ToolResult(text, failed=result.is_error, images=images)


def _image_in(block: "ContentBlock") -> Image | None:
    """A picture comes as an image block, or as an embedded resource with an image's media type."""
    inner = getattr(block, "resource", block)
    media_type, data = getattr(inner, "mime_type", None), getattr(inner, "data", getattr(inner, "blob", None))
    return (
        Image(str(media_type), data) if data is not None and (media_type or "").startswith("image/") else None
    )


def _text_in(block: "ContentBlock") -> str:
    inner = getattr(block, "resource", block)
    return getattr(inner, "text", f"[{block.type}: {getattr(inner, 'uri', 'not shown')}]")


def _repeats(structured: Any, pieces: list[str]) -> bool:
    """Say whether the text holds the same. The SDKs wrap a plain value or a list under a single key."""
    values = [_parsed(piece) for piece in pieces]
    wrapped = list(structured.values()) if isinstance(structured, dict) and len(structured) == 1 else []
    return bool(pieces) and any(each in (*values, *pieces, values, pieces) for each in (structured, *wrapped))


def _parsed(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    return text
