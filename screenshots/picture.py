"""The app's screen as a PNG.

Rich's own SVG export spaces Korean wrongly and leaves gaps in boxes. Here each character is set in its own
cell and lines are drawn, as a terminal does it. Needs rsvg-convert, Fira Code, DejaVu and Noto Sans CJK.
"""

import re
import subprocess
import unicodedata
from html import escape

from rich.cells import cell_len, split_graphemes
from rich.console import Console

from dagtui.ui.app import DagtuiApp

WIDTH, HEIGHT, MARGIN, TITLE_BAR = 9, 20, 12, 32
FONTS = "Fira Code, DejaVu Sans Mono, Noto Sans Mono CJK KR, monospace"
_CORNERS = {"╭": (1, 1), "╮": (-1, 1), "╰": (1, -1), "╯": (-1, -1)}
_EIGHTHS = "▁▂▃▄▅▆▇█"


def _arms(character: str) -> dict[str, int]:
    """Read a line character's Unicode name, such as UP HEAVY AND RIGHT LIGHT, as a weight for each way."""
    name = unicodedata.name(character[0], "")
    if not name.startswith("BOX DRAWINGS") or re.search("ARC|DOUBLE(?! DASH)|DIAGONAL", name):
        return {}
    arms, weight = {}, 1
    for part in name.replace("HORIZONTAL", "LEFT RIGHT").replace("VERTICAL", "UP DOWN").split(" AND "):
        weight = 2 if "HEAVY" in part else 1 if "LIGHT" in part else weight
        arms |= dict.fromkeys(re.findall("LEFT|RIGHT|UP|DOWN", part), weight)
    return arms


def _arm(way: str, weight: int, x: int, y: int) -> str:
    """Give a path from the cell's edge through its middle, on whole pixels so that the joins do not show."""
    right, bottom = x + WIDTH // 2 + 1, y + HEIGHT // 2 + 1
    across, down = right - weight / 2, bottom - weight / 2
    return {
        "LEFT": f"M{x} {down}H{right}",
        "RIGHT": f"M{x + WIDTH} {down}H{right - weight}",
        "UP": f"M{across} {y}V{bottom}",
        "DOWN": f"M{across} {y + HEIGHT}V{bottom - weight}",
    }[way]


def _glyph(character: str, x: int, y: int, color: str, bold: bool) -> str:
    middle, level = x + WIDTH / 2, y + HEIGHT / 2 + 0.5
    if arms := _arms(character):
        dashes = ' stroke-dasharray="3 2"' * ("DASH" in unicodedata.name(character))
        return "".join(
            f'<path d="{_arm(way, weight, x, y)}" stroke="{color}" stroke-width="{weight}"{dashes}/>'
            for way, weight in arms.items()
        )
    if corner := _CORNERS.get(character):
        across, down = corner[0] * WIDTH / 2, corner[1] * WIDTH / 2
        start = y + (HEIGHT if down > 0 else 0)
        path = f"M{middle} {start}V{level + down}Q{middle} {level} {middle + across} {level}"
        return f'<path d="{path}" stroke="{color}" fill="none"/>'
    if character in _EIGHTHS:
        tall = HEIGHT * (_EIGHTHS.index(character) + 1) / 8
        return f'<rect x="{x}" y="{y + HEIGHT - tall}" width="{WIDTH}" height="{tall}" fill="{color}"/>'
    centre, weight = x + WIDTH * cell_len(character) / 2, ' font-weight="bold"' * bold
    size = ' font-size="17"' * (cell_len(character) == 2)
    font = ' font-family="DejaVu Sans Mono"' * (character in "✓✗")  # Fira Code's tick looks like a root sign
    return f'<text x="{centre}" y="{y + 15}" fill="{color}"{weight}{size}{font}>{escape(character)}</text>'


def svg_of(app: DagtuiApp) -> str:
    theme, (columns, rows) = app.current_theme, app.size
    console = Console(width=columns, height=rows)
    screen = app.screen._compositor.render_update(full=True, screen_stack=app._background_screens)
    grounds, marks = [], []
    for row, line in enumerate(console.render_lines(screen)):
        x, y = MARGIN, TITLE_BAR + row * HEIGHT
        for text, style, _ in (segment for segment in line if not segment.control):
            ink, ground = (
                color.get_truecolor().hex if color else default
                for color, default in ((style.color, theme.foreground), (style.bgcolor, theme.background))
            )
            ink, ground = (ground, ink) if style.reverse else (ink, ground)
            wide = cell_len(text) * WIDTH
            grounds.append(f'<rect x="{x}" y="{y}" width="{wide}" height="{HEIGHT}" fill="{ground}"/>')
            for start, end, cells in split_graphemes(text)[0]:
                character = text[start:end]
                marks += [_glyph(character, x, y, ink, bool(style.bold))] if character != " " else []
                x += WIDTH * cells
    width, height = columns * WIDTH + 2 * MARGIN, rows * HEIGHT + TITLE_BAR + MARGIN
    dots = (
        f'<circle cx="{26 + 18 * n}" cy="16" r="5" fill="{theme.variables["border-blurred"]}"/>'
        for n in range(3)
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" font-family="{FONTS}" '
        f'font-size="14.6" text-anchor="middle">'
        f'<rect width="{width}" height="{height}" rx="10" fill="{theme.background}"/>'
        f"{''.join((*dots, *grounds, *marks))}</svg>"
    )


def png_of(svg: str, zoom: float) -> bytes:
    command = ["rsvg-convert", "--zoom", str(zoom)]
    return subprocess.run(command, input=svg.encode(), capture_output=True, check=True).stdout
