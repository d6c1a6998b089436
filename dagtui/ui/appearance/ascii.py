"""ASCII mode: each symbol on the screen becomes one plain character. Letters of any script stay."""

from rich.segment import Segment
from textual.color import Color
from textual.filter import LineFilter

_PLAIN = {
    "-": "─╌╴╶▔▁–—−",
    "=": "━═",
    "|": "│┃║▏▎▌▊▕▐",
    ">": "›→▶▸↳",
    "<": "‹←◀◂⏎",
    "^": "↑▲",
    "~": "↻",
    "v": "↓▼▾",
    ".": "·…░",
    "*": "•●◆✓✎",
    "o": "○",
    "x": "✗×⊘",
    "#": "■",
    "'": "‘’",
    '"': "“”",
}
_TABLE = {
    **dict.fromkeys(range(0x2500, 0x2580), "+"),  # box drawing
    **dict.fromkeys(range(0x2580, 0x25A0), "#"),  # blocks
    **dict.fromkeys(range(0x2800, 0x2900), "*"),  # braille
    **{ord(symbol): plain for plain, symbols in _PLAIN.items() for symbol in symbols},
}


class AsciiFilter(LineFilter):
    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [Segment(text.translate(_TABLE), style, control) for text, style, control in segments]
