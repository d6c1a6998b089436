"""A program that lists and searches the current folder as ripgrep would, for machines that have none.

It runs in a process of its own, so that it can be killed and never competes with the screen.
"""

import codecs
import fnmatch
import json
import os
import re
import subprocess
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import regex

from dagtui.workspace.listing.ignore_rules import IGNORE_FILES, Rules

_BLOCK = 1 << 20
_SECONDS_FOR_A_BLOCK = 2.0
_LONGEST_LINE = 2000

Ignores = tuple[Rules, ...]  # the innermost first


def files(top: Path) -> Iterator[str]:
    """Give the files that are not ignored, by the ignore files from `top` down. Links are not followed."""
    ignores, start = _with_rules((), "", _gits_own_ignore_files(top)), ""
    for part in Path.cwd().relative_to(top).parts:
        ignores = _with_rules(ignores, start, [top / start / name for name in IGNORE_FILES])
        start += f"{part}/"
    ahead = [("", ignores)]
    while ahead:
        folder, ignores = ahead.pop()
        with suppress(OSError):
            entries = {entry.name: entry for entry in os.scandir(folder or ".")}
            if folder and ".git" in entries:  # another repository has rules of its own
                ignores = _with_rules((), start + folder, _gits_own_ignore_files(Path(folder)))
            entries.pop(".git", None)
            own = [Path(folder, name) for name in IGNORE_FILES if name in entries]
            ignores = _with_rules(ignores, start + folder, own)
            for name, entry in entries.items():
                is_folder = entry.is_dir(follow_symlinks=False)
                if _is_ignored(start + folder + name, name, is_folder, ignores):
                    continue
                if is_folder:
                    ahead.append((f"{folder}{name}/", ignores))
                elif entry.is_file(follow_symlinks=False):
                    yield folder + name


def _gits_own_ignore_files(repository: Path) -> list[Path]:
    users = Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config", "git/ignore").expanduser()
    with suppress(OSError, subprocess.CalledProcessError):
        asked = ["git", "config", "--global", "--path", "core.excludesFile"]
        users = Path(subprocess.check_output(asked, text=True, stderr=subprocess.DEVNULL).strip())
    return [users, repository / ".git/info/exclude"]


def _with_rules(ignores: Ignores, folder: str, paths: list[Path]) -> Ignores:
    for path in filter(Path.is_file, paths):
        with suppress(OSError):
            ignores = (Rules(folder, path.read_text("utf-8-sig", "replace")), *ignores)
    return ignores


def _is_ignored(path: str, name: str, is_folder: bool, ignores: Ignores) -> bool:
    for rules in ignores:
        if (verdict := rules.ignore(path, name, is_folder)) is not None:
            return verdict
    return False


def matches(path: str, pattern: "regex.Pattern[str]", context: int) -> Iterator[str]:
    """Give `number:text` for each line that matches, and `number-text` for the `context` lines around it.

    It stops at the first sign that the file is binary.
    """
    lines_before = lines_owed = 0
    recent: deque[tuple[int, str]] = deque(maxlen=context)
    with open(path, encoding="utf-8-sig", errors="replace") as file:  # noqa: PTH123 (faster)
        while (block := file.read(_BLOCK) + file.readline(_BLOCK)) and "\0" not in block:
            # Nearly every file has no match, and one search of a block shows that sooner than one a line.
            may_match = pattern.search(block, timeout=_SECONDS_FOR_A_BLOCK)
            lines = block.removesuffix("\n").split("\n") if may_match or context else []
            for number, line in enumerate(lines, lines_before + 1):
                if may_match and pattern.search(line, timeout=_SECONDS_FOR_A_BLOCK):
                    yield from (f"{earlier}-{text[:_LONGEST_LINE]}" for earlier, text in recent)
                    yield f"{number}:{line[:_LONGEST_LINE]}"
                    recent.clear()
                    lines_owed = context
                elif lines_owed:
                    yield f"{number}-{line[:_LONGEST_LINE]}"
                    lines_owed -= 1
                else:
                    recent.append((number, line))
            lines_before += block.count("\n")


def _is_not_utf8(path: str) -> bool:
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123 (faster)
            blocks = codecs.iterdecode(iter(lambda: file.read(1 << 16), b""), "utf-8")
            return any("\0" in block or block.startswith(("%PDF-", "{\\rtf")) for block in blocks)
    except UnicodeDecodeError:
        return True
    except OSError:
        return False


def main(
    top: str,
    names: list[str],
    pattern: str | None,
    literal: bool,
    file: str | None,
    context: int,
    ignore_case: bool,
    not_utf8: bool,
) -> None:
    wanted = re.compile("|".join(map(fnmatch.translate, names)))
    paths = [file] if file else (path for path in files(Path(top)) if wanted.match(path.rpartition("/")[2]))
    write = sys.stdout.buffer.write
    if pattern is None:
        for path in filter(_is_not_utf8, paths) if not_utf8 else paths:
            write(os.fsencode(path) + b"\0")
        return
    flags = regex.MULTILINE | (regex.IGNORECASE if ignore_case else 0)
    compiled = regex.compile(regex.escape(pattern) if literal else pattern, flags)
    for path in paths:
        try:
            for line in matches(path, compiled, context):
                write(os.fsencode(path) + f"\0{line}\n".encode())
        except TimeoutError:
            sys.exit("too slow")
        except BrokenPipeError:
            return
        except OSError:
            continue


if __name__ == "__main__":
    main(*json.loads(sys.argv[1]))
