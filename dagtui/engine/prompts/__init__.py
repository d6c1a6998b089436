"""The prompts, as text files. Small local models read slowly, so every word in them has a price."""

from importlib.resources import files
from string import Template

_TEMPLATES = {
    file.name.removesuffix(".txt"): Template(file.read_text(encoding="utf-8").strip())
    for file in files(__name__).iterdir()
    if file.name.endswith(".txt")
}


def prompt(name: str, **values: object) -> str:
    return _TEMPLATES[name].substitute(values)


def paragraphs(*parts: str) -> str:
    return "\n\n".join(part for part in parts if part)


def section(heading: str, body: str) -> str:
    return f"{heading}:\n{body}" if body else ""
