"""A unified diff in colour. Its signs stay, so that it reads the same without."""

from collections.abc import Iterator

from textual.content import Content

from dagtui.text import printable

_TONES = {"+": "$text-success", "-": "$text-error", "@": "$text-accent", "\\": "$text-muted"}


def diff_lines(diff: str) -> Iterator[Content]:
    """Before the first hunk, `---` and `+++` name the file. Within one they are changed lines."""
    in_hunk = False
    for line in printable(diff).removesuffix("\n").split("\n"):
        in_hunk = in_hunk or line.startswith("@@")
        tone = _TONES.get(line[:1], "") if in_hunk else "$text-muted"
        yield Content.styled(line.expandtabs(4), tone) if tone else Content(line.expandtabs(4))


def render_diff(diff: str) -> Content:
    return Content("\n").join(diff_lines(diff))
