"""Telling a bare yes or no from a message."""

# ㅛ and ㅜ are the keys y and n in a Korean layout.
KEYS = {"y": True, "ㅛ": True, "n": False, "ㅜ": False}
_WORDS = {
    **KEYS,
    **dict.fromkeys(("yes", "yy", "ok", "okay", "네", "예", "응", "ㅇㅇ"), True),
    **dict.fromkeys(("no", "nn", "아니", "아니요", "아니오", "ㄴㄴ"), False),
}


def read_yes_or_no(text: str) -> bool | None:
    """Give None for anything that says more."""
    return _WORDS.get(text.strip().rstrip(".!").casefold())
