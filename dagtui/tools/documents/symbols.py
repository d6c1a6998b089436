"""What the characters of the fonts Symbol and Wingdings show. In Symbol, "mg" is "μg"."""

import re
from string import ascii_letters

_PRIVATE_USE = 0xF000  # Word may store such a character as its code plus this.
_SHOWN = {
    "symbol": str.maketrans(
        ascii_letters + "\xa3\xb3\xb1\xb4\xb8\xb0\xb9\xbb\xa5\xae\xac\xb7\xd6\xe5\xd7",
        "αβχδεφγηιϕκλμνοπθρστυϖωξψζΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ≤≥±×÷°≠≈∞→←•√∑⋅",
    )
    | {ord(same): ord(same) for same in " 0123456789!#%&()+,-./:;<=>?[]_{|}"},
    "wingdings": str.maketrans(" \xfe\xfdx\xa8oq\xfc\xfb\xe0\xe8\xa7lJ", " ☑☒☒☐☐☐✓✗→→▪●☺"),
}


def is_symbol_font(font: str) -> bool:
    return re.fullmatch(r"(symbol|wingdings|webdings) ?\d?", font.lower()) is not None


def as_shown(text: str, font: str) -> str:
    """Give ordinary characters for text in such a font. One that is not known is named by its code."""
    # LibreOffice calls a second use of a font Wingdings1, while "Wingdings 2" is another font.
    shown = _SHOWN.get(re.sub(r"(?<! )\d$", "", font.lower()), {})

    def one(character: str) -> str:
        code = ord(character) - _PRIVATE_USE * (ord(character) >= _PRIVATE_USE)
        if code > 0xFF:
            return character
        return chr(shown[code]) if code in shown else f"[{font} {code:02X}]"

    return "".join(map(one, text))
