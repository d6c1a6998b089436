"""The rules of an ignore file, for a walk that never enters an ignored folder.

A rule is matched against an entry itself, as git does. pathspec also matches it against the entry's
folders, and so `!folder/` there brings back files that git ignores.
"""

import re
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

IGNORE_FILES = (".gitignore", ".ignore", ".rgignore")
_ANY_NAME = "\1"
_TOKEN = re.compile(r"(?<![^/])\*\*(?:/|$)|\*+|\?|\[[!^]?.[^]]*\]|\\?.")
_WILDCARDS = {"**/": "(?:.+/)?", "**": ".+", "?": "[^/]"}


class Rule(Struct, frozen=True):
    pattern: re.Pattern[str]
    ignores: bool
    only_folders: bool
    by_name: bool


class Rules:
    """`folder` is where the file lies: "" for the top, else a path from it that ends in a slash."""

    def __init__(self, folder: str, text: str) -> None:
        self._start = len(folder)
        self._last_first: list[Rule] = []
        for line in reversed(text.splitlines()):
            if line.strip() and not line.startswith("#"):
                with suppress(re.error):  # git passes over a line that makes no sense
                    self._last_first.append(_rule(re.sub(r"(?<!\\) +$", "", line)))

    def ignore(self, path: str, name: str, is_folder: bool) -> bool | None:
        """Give None if no rule speaks of this entry."""
        path = path[self._start :]
        for rule in self._last_first:
            if (is_folder or not rule.only_folders) and rule.pattern.fullmatch(
                name if rule.by_name else path
            ):
                return rule.ignores
        return None


def ignores_everything(top: Path, folder: Path) -> bool:
    """Say whether the ignore files from `top` down to `folder`'s parent leave no new file in it. This blocks.

    A repository of dotfiles in the home folder does that to every project below it, with the rule `*`.
    """
    parts = folder.relative_to(top).parts
    above = ["".join(f"{part}/" for part in parts[:depth]) for depth in range(len(parts))]
    files = [("", ".git/info/exclude"), *((start, name) for start in above for name in IGNORE_FILES)]
    for start, name in reversed(files if parts else []):
        with suppress(OSError):
            rules = Rules(start, (top / start / name).read_text("utf-8-sig", "replace"))
            if (ignored := rules.ignore("/".join([*parts, _ANY_NAME]), _ANY_NAME, False)) is not None:
                return ignored
    return False


def _rule(line: str) -> Rule:
    glob = line.removeprefix("!").removesuffix("/")
    pattern = re.compile(_TOKEN.sub(_translated, glob.removeprefix("/")), re.DOTALL)
    return Rule(pattern, not line.startswith("!"), only_folders=line.endswith("/"), by_name="/" not in glob)


def _translated(match: re.Match[str]) -> str:
    token = match[0]
    if token in _WILDCARDS:
        return _WILDCARDS[token]
    if token.startswith("*"):
        return "[^/]*"
    if token.startswith("[") and token != "[":
        return "(?!/)" + re.sub(r"^\[!", "[^", "[" + token[1:].replace("[", r"\["))
    return re.escape(token[-1])
