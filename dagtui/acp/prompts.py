"""Reading the blocks of a prompt into a message and its attachments. Everything here blocks."""

import base64
import binascii
import io
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote, urlsplit

from acp import schema

from dagtui.errors import UsageError
from dagtui.events import Attachment
from dagtui.session.attachments import read_piped
from dagtui.session.mentions import Mentions, read_mentions
from dagtui.text import encodable

Block = (
    schema.TextContentBlock
    | schema.ImageContentBlock
    | schema.AudioContentBlock
    | schema.ResourceContentBlock
    | schema.EmbeddedResourceContentBlock
)


def read_prompt(blocks: Sequence[Block], workspace: Path) -> tuple[str, Mentions]:
    """A link to a file is read as an `@` mention is. What the prompt itself holds is read as a pipe is."""
    pieces: list[str] = []
    embedded: list[Attachment] = []
    for block in blocks:
        match block:
            case schema.TextContentBlock():
                pieces.append(block.text)
            case schema.ResourceContentBlock():
                pieces.append(_mention(block.uri, workspace))
            case schema.ImageContentBlock():
                embedded.append(_read(block.data, f"image {len(embedded) + 1}"))
            case schema.EmbeddedResourceContentBlock(resource=resource):
                name = "".join(_located(resource.uri, workspace) or resource.uri)
                pieces.append(name)
                if isinstance(resource, schema.TextResourceContents):
                    embedded.append(read_piped(io.BytesIO(resource.text.encode(errors="replace")), name))
                else:
                    embedded.append(_read(resource.blob, name))
            case _:
                raise UsageError("dagtui cannot listen to audio.", "Type the message.")
    text = encodable(_joined(pieces))
    linked = read_mentions(text, workspace)
    return text, Mentions((*linked.attachments, *embedded), linked.notices)


def _joined(pieces: Sequence[str]) -> str:
    """Put a space between two blocks, unless one of them has it."""
    text = ""
    for piece in pieces:
        text += piece if not text or text[-1].isspace() or piece[:1].isspace() else f" {piece}"
    return text


def _mention(uri: str, workspace: Path) -> str:
    if not (located := _located(uri, workspace)):
        return uri
    path, lines = located
    quote = "'" if '"' in path else '"'
    return f"@{quote}{path}{quote}{lines}"


def _located(uri: str, workspace: Path) -> tuple[str, str] | None:
    """Give the path that a `file:` address names, and its lines, such as `:10-20`, if it names some."""
    if not uri.startswith("file:"):
        return None
    address = urlsplit(uri)
    path = Path(unquote(address.path))
    name = str(path.relative_to(workspace) if path.is_relative_to(workspace) else path)
    lines = re.findall(r"\d+", address.fragment) if address.fragment.startswith("L") else []
    return name + "/" * path.is_dir(), ":" + "-".join(lines[:2]) if lines else ""


def _read(encoded: str, name: str) -> Attachment:
    try:
        return read_piped(io.BytesIO(base64.b64decode(encoded)), name)
    except (binascii.Error, ValueError) as error:
        raise UsageError(f"The data of {name} is not base64: {error}.") from None
