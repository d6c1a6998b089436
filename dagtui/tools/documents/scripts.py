"""Superscripts and subscripts in plain text."""

_SMALL = "0123456789+-−=()"
_SCRIPTS = {"super": ("⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾", "^({})"), "sub": ("₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎", "_({})")}


def script(text: str, position: str) -> str:
    """Write `text` as a "super" or "sub" script: ⁻³ if Unicode has such characters, and else ^(n+1)."""
    letters, form = _SCRIPTS[position]
    return form.format(text) if text.strip(_SMALL) else text.translate(str.maketrans(_SMALL, letters))
