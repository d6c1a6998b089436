"""The files and folders that a user names with `@` in a message. Everything here blocks."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from dagtui.events import Attachment
from dagtui.session.attachments import locate, read_attachment, workspace_files
from dagtui.text import one_line

_FILES_LISTED = 200
_MENTION = re.compile(
    r"""(?<![^\s(\[`"'])@(?:
        (?:"(?P<double>[^"\n]{1,1024})" | '(?P<single>[^'\n]{1,1024})') (?P<after>[:\#]L?\d[-L\d]{0,24})?
        | (?P<bare>(?:\\.|[^ \t\r\n\u3000]){1,1024})
    )""",
    re.VERBOSE,
)
_CLOSING = ".,;:!?)]`\"'"
# Korean writes its particles straight after a name: @cart.py를.
_PARTICLE = re.compile(r"(?<=[A-Za-z0-9/])[가-힣]+$")
_LINES = re.compile(r"(.+?)(?::|#L?)(\d{1,9})(?:-L?(\d{1,9})|:\d+)?")
_LIKE_A_PATH = re.compile(r"[^(]*(?:/|\.[A-Za-z]\w{0,4}$)")


class Mentions(Struct, frozen=True):
    """`notices` tell the user of each mention that looks like a path and names nothing."""

    attachments: tuple[Attachment, ...] = ()
    notices: tuple[str, ...] = ()


def read_mentions(text: str, workspace: Path) -> Mentions:
    """Read what is named after each @. A word that is not like a path, such as @override, is only text."""
    attachments: dict[str, Attachment] = {}
    notices = []
    for mention in {match[0]: match for match in _MENTION.finditer(text)}.values():
        quoted = mention["double"] or mention["single"]
        spellings = [quoted + (mention["after"] or "")] if quoted else _spellings(mention["bare"])
        readings = [reading for spelling in spellings for reading in _readings(spelling)]
        found = next((each for each in readings if _is_there(each[0], workspace)), None)
        if found:
            attachment = _attach(workspace, *found)
            attachments[attachment.path] = attachment
        elif quoted or _LIKE_A_PATH.match(readings[-1][0]):
            notices.append(
                f"@{one_line(readings[-1][0], 80)} names no file or folder, so it is sent as text."
            )
    return Mentions(tuple(attachments.values()), tuple(notices))


def _spellings(word: str) -> list[str]:
    """Give the word as typed, without a shell's backslashes, and without what a sentence puts after it."""
    unescaped = re.sub(r"\\(.)", r"\1", word)
    bare = unescaped.rstrip(_CLOSING)
    return [word, unescaped, unescaped.rstrip(".,;:!?"), bare, _PARTICLE.sub("", bare)]


def _readings(spelling: str) -> Iterator[tuple[str, tuple[int, int] | None]]:
    """Give each path that a spelling may stand for, with the first and last line that it asks for."""
    yield spelling, None
    if ranged := _LINES.fullmatch(spelling):
        first, last = sorted(max(int(number), 1) for number in (ranged[2], ranged[3] or ranged[2]))
        yield ranged[1], (first, last)


def _is_there(path: str, workspace: Path) -> bool:
    """A folder needs a slash, since `@test` or `@docs` may well be meant as a word."""
    located = locate(workspace, path)
    return os.path.isfile(located) or ("/" in path and os.path.isdir(located))  # noqa: PTH112, PTH113 (Path raises)


def _attach(workspace: Path, path: str, lines: tuple[int, int] | None) -> Attachment:
    if not (folder := locate(workspace, path)).is_dir():
        return read_attachment(workspace, path, lines)
    prefix, names = path.rstrip("/") + "/", workspace_files(workspace, _FILES_LISTED + 1, folder)
    listed = [prefix + name for name in sorted(names[:_FILES_LISTED])] or ["[No files, ignored ones aside.]"]
    more = ["[More follow: use list_files.]"] if len(names) > _FILES_LISTED else []
    return Attachment(prefix, "\n".join(["[A folder, with these files.]", *listed, *more]))
