"""An answer as Markdown. Each of its parts is an entry, so more text redraws the last part only."""

from collections.abc import Sequence
from typing import Any, ClassVar

from markdown_it import MarkdownIt
from markdown_it.token import Token
from msgspec import field
from rich import box, markdown
from rich.console import Console, ConsoleOptions, RenderResult
from rich.rule import Rule
from rich.segment import Segment
from rich.style import Style
from rich.syntax import ANSISyntaxTheme, Syntax
from rich.table import Table

from dagtui.text import displayable
from dagtui.ui.appearance.syntax import TONES
from dagtui.ui.chat.emphasis import beside_wide_letters
from dagtui.ui.chat.entries import Entry, Line, Lines, ThemeStyles, on_surface
from dagtui.ui.chat.splitter import BLOCK_PARSER, Part, Splitter

SHOWN_LIMIT = 100_000
_INDENT = 2

# HTML is off, so that `List<T>` stays on the screen.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_PARSER.inline.ruler.before("emphasis", "beside_wide_letters", beside_wide_letters)


def _syntax(console: Console, code: str, language: str) -> Syntax:
    styles: dict[Any, Style] = {token: console.get_style(tone) for token, tone in TONES.items()}
    return Syntax(code, language or "text", theme=ANSISyntaxTheme(styles), word_wrap=True)


class _Heading(markdown.Heading):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield self.text


class _NestedCode(markdown.CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield _syntax(console, self.text.plain.rstrip(), self.lexer_name)


class _Rule(markdown.HorizontalRule):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield Rule(style="markdown.hr")


class _Table(markdown.TableElement):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            if isinstance(table, Table):
                table.box, table.show_edge, table.style = box.SIMPLE_HEAD, False, "none"
                table.border_style = "markdown.table.border"
                for column in table.columns:
                    column.overflow = "fold"
            yield table


class _Markdown(markdown.Markdown):
    elements: ClassVar[dict[str, type[markdown.MarkdownElement]]] = {
        **markdown.Markdown.elements,
        "heading_open": _Heading,
        "fence": _NestedCode,
        "code_block": _NestedCode,
        "hr": _Rule,
        "table_open": _Table,
    }

    def __init__(self, tokens: list[Token]) -> None:
        # With no hyperlinks, a link's address is written out where the user can see it.
        super().__init__("", hyperlinks=False)
        self.parsed = tokens
        for token in (child for parent in tokens for child in parent.children or ()):
            # Entities are decoded by now, and a command's output needs its line ends.
            token.content = displayable(token.content)
            if token.type == "softbreak":
                token.type = "hardbreak"


class Prose(Entry):
    source: str
    references: dict[str, Any]

    def draw(self, look: ThemeStyles, width: int) -> Lines:
        lines = look.lines(_Markdown(_PARSER.parse(self.source, self.references)), width - _INDENT)
        while lines and not any(segment.text.strip() for segment in lines[0]):
            del lines[0]
        return [[Segment(" " * _INDENT), *line] for line in lines]


class Code(Entry):
    source: str
    language: str

    def draw(self, look: ThemeStyles, width: int) -> Lines:
        lines = look.lines(_syntax(look.console, self.source, self.language), width - _INDENT - 2)
        bands = (on_surface([Segment(" "), *line], look, width - _INDENT) for line in lines)
        return [[Segment(" " * _INDENT), *band] for band in bands]


class Answer(Entry):
    """Markdown that is being streamed. The parts that are final are not parsed or drawn again."""

    text: str = ""
    _parsed: int = 0
    _splitter: Splitter = field(default_factory=Splitter)
    _settled: list[Entry] = field(default_factory=list)
    _open: list[tuple[Part, Entry]] = field(default_factory=list)

    @property
    def pieces(self) -> Sequence[Entry]:
        while not self.prepare():
            pass
        return self._settled + [entry for _, entry in self._open]

    def prepare(self) -> bool:
        if self._parsed == (length := min(len(self.text), SHOWN_LIMIT + 1)):
            return True
        final, changing = self._splitter.read(self.text[:SHOWN_LIMIT])
        known = dict(self._open)

        def entry_for(part: Part) -> Entry:
            return known.pop(part) if part in known else self._entry(part)

        self._settled += map(entry_for, final)
        if changing is None:
            return False
        self._parsed = length
        self._open = [(part, entry_for(part)) for part in changing]
        if length > SHOWN_LIMIT:
            rest = Line("The rest is too long to show: /copy or /export gives it.", "muted", gap=True)
            self._settled, self._open = [*self.pieces, rest], []
        return True

    def _entry(self, part: Part) -> Entry:
        if part.language is None:
            return Prose(part.source, self._splitter.references, gap=part.gap)
        return Code(part.source, part.language, gap=part.gap)


def code_blocks(text: str) -> list[tuple[str, str]]:
    """Give the language and the code of each block."""
    tokens = (token for token in BLOCK_PARSER.parse(text) if token.type in ("fence", "code_block"))
    return [(token.info.strip(), token.content.rstrip("\n")) for token in tokens]


def warm_up(look: ThemeStyles) -> None:
    """Load the parser and the commonest lexers, which is slow the first time. Call this in a thread."""
    for piece in Answer("*a*\n\n```python\na\n```\n\n```sh\na\n```\n").pieces:
        piece.lines(look, 40)
