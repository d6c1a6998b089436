"""Colours for a unified diff. The `+` and `-` signs are kept, so that it can be read without colour too."""

from collections.abc import Iterator

_TONES = {"+": "success", "-": "error", "@": "accent", "\\": "muted", "[": "muted"}


def diff_marks(diff: str) -> Iterator[tuple[int, int, str]]:
    """Give the start, end and style of each coloured line.

    Before the first hunk, `---` and `+++` name the file. Inside a hunk they are changed lines.
    """
    in_hunk, start = False, 0
    for line in diff.split("\n"):
        in_hunk = in_hunk or line.startswith("@@")
        if tone := _TONES.get(line[:1]) if in_hunk else "muted":
            yield start, start + len(line), tone
        start += len(line) + 1
