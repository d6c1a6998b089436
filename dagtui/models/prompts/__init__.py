"""The prompts that this package adds to requests. They are read on import, so no call waits for a file."""

from pathlib import Path
from string import Template


def _read(name: str) -> Template:
    return Template(Path(__file__).with_name(name).read_text(encoding="utf-8").strip())


JSON_REPLY = _read("json_reply.txt")
TOOLS_AS_TEXT = _read("tools_as_text.txt")
