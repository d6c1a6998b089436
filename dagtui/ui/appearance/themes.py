"""Themes: TOML files of ten colours, the package's and the user's own."""

import tomllib
from contextlib import suppress
from pathlib import Path

import msgspec
from textual.color import Color, ColorParseError
from textual.theme import Theme

from dagtui.encoding import read_text

DEFAULT_THEME = "dagtui-dark"


class Colors(msgspec.Struct, forbid_unknown_fields=True):
    background: str
    surface: str
    foreground: str
    muted: str
    border: str
    primary: str
    accent: str
    success: str
    warning: str
    error: str


class ThemeFile(msgspec.Struct, forbid_unknown_fields=True):
    colors: Colors
    dark: bool = True


def shipped_themes() -> Path:
    """Give the folder of the package's themes: inside it in a wheel, beside it in a checkout."""
    package = Path(__file__).parents[2]
    return package / "themes" if (package / "themes").is_dir() else package.parent / "themes"


def load_themes(own: Path) -> tuple[dict[str, Theme], list[str]]:
    """Give the themes by name, and a message for each file that was skipped."""
    themes, faults = {}, []
    for folder in (shipped_themes(), own):
        for path in sorted(folder.glob("*.[tT][oO][mM][lL]")):
            try:
                themes[path.stem] = _read(path)
            except tomllib.TOMLDecodeError as fault:
                faults.append(f"The theme {path} was skipped: it is not valid TOML. {fault}")
            except (OSError, ValueError, msgspec.ValidationError) as fault:
                faults.append(f"The theme {path} was skipped: {fault}")
    return themes, faults


def _in_lower_case(value: object) -> object:
    if isinstance(value, dict):
        return {key.lower(): _in_lower_case(inner) for key, inner in value.items()}
    return value


def _hex(name: str, value: str) -> str:
    with suppress(ColorParseError):
        if (color := Color.parse(value.strip().lower())).ansi is None:
            return color.hex6
    raise ValueError(f'{name} is not a colour: "{value}". Write one like "#7fa8ff".')


def _read(path: Path) -> Theme:
    file = msgspec.convert(_in_lower_case(tomllib.loads(read_text(path))), ThemeFile)
    colors = Colors(
        **{name: _hex(name, value) for name, value in msgspec.structs.asdict(file.colors).items()}
    )
    tones = ("primary", "accent", "success", "warning", "error", "muted")
    selection = Color.parse(colors.background).blend(Color.parse(colors.primary), 0.3).hex6
    return Theme(
        name=path.stem,
        dark=file.dark,
        primary=colors.primary,
        secondary=colors.muted,
        accent=colors.accent,
        success=colors.success,
        warning=colors.warning,
        error=colors.error,
        foreground=colors.foreground,
        background=colors.background,
        surface=colors.surface,
        panel=colors.surface,
        variables={
            **{f"text-{tone}": getattr(colors, tone) for tone in tones},
            "text": colors.foreground,
            "border": colors.primary,
            "border-blurred": colors.border,
            "scrollbar": colors.border,
            "scrollbar-hover": colors.muted,
            "scrollbar-active": colors.primary,
            **{f"scrollbar-background{state}": colors.background for state in ("", "-hover", "-active")},
            **{f"block-cursor{state}-background": selection for state in ("", "-blurred")},
            **{f"block-cursor{state}-foreground": colors.foreground for state in ("", "-blurred")},
            "input-cursor-background": colors.foreground,
            "input-cursor-foreground": colors.background,
            "input-selection-background": selection,
            "screen-selection-background": selection,
        },
    )
