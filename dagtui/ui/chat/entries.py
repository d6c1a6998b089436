"""The entries of the chat and the analysis pane. An entry renders itself into lines of a given width."""

from collections.abc import Mapping, Sequence

from msgspec import Struct
from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from rich.theme import Theme

from dagtui.text import displayable

Lines = list[list[Segment]]
Span = tuple[str, str]
"""Text, and the name of its style in `ThemeStyles`."""


class ThemeStyles:
    """A theme's colours as named Rich styles."""

    def __init__(self, variables: Mapping[str, str]) -> None:
        tones = ("primary", "accent", "success", "warning", "error", "muted")
        color = {tone: variables[f"text-{tone}"] for tone in tones}
        line, raised = variables["border-blurred"], f"on {variables['surface']}"
        styles = {
            **color,
            "line": line,
            "raised": raised,
            "selected": f"on {variables['screen-selection-background']}",
            "mark": f"bold {color['primary']}",
            **{f"markdown.h{level}": f"bold {color['primary']}" for level in (1, 2)},
            **{f"markdown.h{level}": "bold" for level in range(3, 7)},
            **{f"markdown.{name}": color["primary"] for name in ("item.bullet", "item.number", "link")},
            **{f"markdown.{name}": line for name in ("hr", "table.border")},
            "markdown.code": color["accent"],
            "markdown.code_block": "none",
            "markdown.block_quote": color["muted"],
            "markdown.link_url": color["muted"],
            "markdown.table.header": "bold",
        }
        self.console = Console(theme=Theme(styles), markup=False, emoji=False, highlight=False, width=80)

    def style(self, name: str) -> Style:
        return self.console.get_style(name or "none")

    def lines(self, renderable: RenderableType, width: int) -> Lines:
        options = self.console.options.update_width(max(width, 8))
        options.encoding = "utf-8"
        return self.console.render_lines(renderable, options, pad=False)


class Entry(Struct, eq=False, kw_only=True):
    """One item in a pane, with a blank line before it if it has a `gap`.

    Its lines are cached in `drawn` until the styles or the width change.
    """

    gap: bool = False
    drawn: tuple[ThemeStyles, int, Lines] | None = None

    @property
    def pieces(self) -> Sequence["Entry"]:
        """The parts of this entry that can be drawn separately."""
        return (self,)

    def prepare(self) -> bool:
        """Do a little of the work that `pieces` needs, and say whether all of it is done."""
        return True

    def is_drawn(self, look: ThemeStyles, width: int) -> bool:
        return self.drawn is not None and self.drawn[:2] == (look, width)

    def lines(self, look: ThemeStyles, width: int) -> Lines:
        if self.drawn is None or not self.is_drawn(look, width):
            self.drawn = look, width, ([[]] if self.gap else []) + self.draw(look, width)
        return self.drawn[2]

    def draw(self, look: ThemeStyles, width: int) -> Lines:
        raise NotImplementedError


class Line(Entry):
    """Text that wraps beside its `mark`, with an `aside` at the right edge and a muted `detail` below.

    A click on it opens `step`, given as run, round and id, or `diff`, given as run and path. Or it puts
    `goal` in the prompt. A `raised` line has the theme's surface colour behind it.
    """

    text: str | Sequence[Span]
    tone: str = ""
    mark: Span = ("", "")
    aside: Sequence[Span] = ()
    detail: str = ""
    indent: int = 2
    raised: bool = False
    step: tuple[str, int, str] | None = None
    goal: str | None = None
    diff: tuple[str, str] | None = None

    def reword(self, text: str) -> None:
        self.text, self.drawn = text, None

    def draw(self, look: ThemeStyles, width: int) -> Lines:
        lead = " " * self.indent + (f"{self.mark[0]} " if self.mark[0] else "")
        room = width - cell_len(lead)
        aside = [Segment(text, look.style(tone)) for text, tone in self.aside]
        beside = room - (Segment.get_line_length(aside) + 2 if aside else 0)
        spans = [(self.text, self.tone)] if isinstance(self.text, str) else self.text
        lines = look.lines(Text.assemble(*((displayable(text), tone) for text, tone in spans)), beside) or [
            []
        ]
        if aside:
            lines[0] = [*Segment.adjust_line_length(lines[0], max(beside, 8) + 2), *aside]
        if self.detail:
            lines += look.lines(Text.assemble((displayable(self.detail), "muted")), room)
        first, rest = Segment(lead, look.style(self.mark[1])), Segment(" " * cell_len(lead))
        lines = [[rest if number else first, *line] for number, line in enumerate(lines)]
        return [on_surface(line, look, width) for line in lines] if self.raised else lines


class Facts(Entry):
    """Short phrases with dots between them. A line breaks between phrases. A click opens the `run`."""

    phrases: Sequence[Span]
    mark: Span
    run: str

    def draw(self, look: ThemeStyles, width: int) -> Lines:
        spans, used = list[Span](), 0
        for text, tone in self.phrases:
            if spans:
                fits = used + cell_len(f" · {text}") <= width - len("  x ")
                spans.append((" · " if fits else "\n", "muted"))
                used = used + len(" · ") if fits else 0
            spans.append((text, tone))
            used += cell_len(text)
        return Line(spans, mark=self.mark).draw(look, width)


def on_surface(line: list[Segment], look: ThemeStyles, width: int) -> list[Segment]:
    """Pad a line to the full width, with the theme's surface colour as its background."""
    return list(Segment.apply_style(Segment.adjust_line_length(line, width), look.style("raised")))
