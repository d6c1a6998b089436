"""How the screen of changes words a step and a file, in the width that it has."""

from rich.cells import cell_len
from textual.content import Content

from dagtui.drawing.glyphs import steady
from dagtui.figures import counted
from dagtui.text import one_line
from dagtui.ui.changes.listing import Author, ChangedFile

_KINDS = {"A": "$text-success", "D": "$text-error", "M": "$text-warning"}
_MOST_CREDITED = 3


def line_counts(added: int, removed: int) -> Content:
    counts = (f"+{added:,}", "$text-success", added), (f"−{removed:,}", "$text-error", removed)
    return Content(" ").join(Content.styled(text, style) for text, style, count in counts if count)


def author_row(author: Author, width: int) -> Content:
    amount = Content.styled(counted(author.files, "file"), "$text-muted")
    aside = Content.styled(author.state, "$text-warning") if author.state else amount
    style = "$text-muted" if author.state == "undone" else "none" if author.step else "bold"
    title = _without_middle(steady(one_line(author.label)), width - aside.cell_length - 1)
    return side_by_side(Content.styled(title, style), aside, width)


def _without_middle(title: str, width: int) -> str:
    """Keep a title's first word and its last ones, since steps that run side by side often begin alike."""
    first, *others = title.split(" ")
    shorter = (" ".join([first, "…", *others[start:]]) for start in range(1, len(others)))
    return next((each for each in (title, *shorter) if cell_len(each) <= width), title)


def file_row(file: ChangedFile, width: int) -> Content:
    aside = (
        Content.styled(file.state, "$text-warning") if file.state else line_counts(file.added, file.removed)
    )
    kind = Content.styled(f"{file.kind} ", "$text-muted" if file.state == "undone" else _KINDS[file.kind])
    path = shortened_path(file.path, width - kind.cell_length - aside.cell_length - 1)
    return side_by_side(
        kind + (path.stylize("$text-muted") if file.state == "undone" else path), aside, width
    )


def made_by(file: ChangedFile) -> list[Content]:
    """Name the steps that changed a file, one on each line."""
    titles = list(file.by)
    if len(titles) > _MOST_CREDITED:
        titles[_MOST_CREDITED - 1 :] = [counted(len(titles) - _MOST_CREDITED + 1, "other step")]
    return [
        Content.assemble(("and " if number else "By ", "$text-muted"), steady(one_line(title)))
        for number, title in enumerate(titles)
    ]


def shortened_path(path: str, width: int) -> Content:
    """A path that does not fit loses its first folders, and keeps its name."""
    *folders, name = steady(one_line(path, 1000)).split("/")
    lead = "".join(f"{folder}/" for folder in folders)
    while folders and cell_len(lead + name) > width:
        del folders[0]
        lead = "".join(f"{folder}/" for folder in ("…", *folders))
    return Content.assemble((lead, "$text-muted"), name)


def side_by_side(left: Content, right: Content, width: int) -> Content:
    room = max(1, width - right.cell_length - 1)
    return Content.assemble(left.truncate(room, ellipsis=True, pad=True), " ", right)
