"""The prompts, as text files. Those in `small/` and `full/` belong to a profile, and the rest to both.

Small local models read slowly, so every word in their prompts has a price.
"""

from pathlib import Path
from string import Template


def prompt(name: str, **values: object) -> str:
    """Fill in the prompt of this name, such as `replan_held` or `full/step`."""
    return _TEMPLATES[name].substitute(values)


def paragraphs(*parts: str) -> str:
    return "\n\n".join(part for part in parts if part)


def section(heading: str, body: str) -> str:
    return f"{heading}:\n{body}" if body else ""


_TEMPLATES = {
    folder + file.stem: Template(file.read_text(encoding="utf-8").strip())
    for folder in ("", "small/", "full/")
    for file in Path(__file__).parent.joinpath(folder).glob("*.txt")
}
