"""List or search a folder in a child process: ripgrep if it is installed, else `walker.py`.

Both write `path NUL` for a file, and `path NUL number:text LF` for a line that matches. A line of
context has `-` in place of the colon.
"""

import asyncio
import json
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from weakref import WeakKeyDictionary

from msgspec import Struct

from dagtui.threads import abandonable
from dagtui.workspace.listing.ignore_rules import ignores_everything
from dagtui.workspace.sandbox.programs import find_program, program_environment, writable_folders

TIMEOUT = 60.0
SCANS_AT_ONCE = 8
_places: WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Semaphore] = WeakKeyDictionary()
_TIME_FOR_HINTS = 3.0
_WALKER = Path(__file__).with_name("walker.py")
_ALWAYS = ["--no-config", "--no-messages", "--no-ignore-messages", "--null", "--hidden", "--glob=!.git"]
_AS_LINES = ["--with-filename", "--line-number", "--crlf", "--max-columns=2000", "--max-columns-preview"]
# A NUL, the start of a PDF or of RTF, or bytes in an order that UTF-8 never has.
_NOT_UTF8 = (
    r"(?-u)\x00|^%PDF-|^\{\\rtf|(^|[\x00-\x7f]|[\xc2-\xdf][\x80-\xbf])[\x80-\xbf]|[\xc0\xc1\xf5-\xff]"
    r"|([\xc2-\xf4]|[\xe0-\xf4][\x80-\xbf])($|[^\x80-\xbf])"
)


class Scan(Struct, frozen=True):
    """A search for `pattern`, or with no pattern a listing.

    `names` are globs that a file's name must match. `file` limits a search to one file in `folder`.
    `context` is how many lines to give before and after each match. `not_utf8` limits a listing to files that
    are not plain UTF-8 text.
    """

    folder: Path
    workspace: Path
    names: tuple[str, ...] = ()
    pattern: str | None = None
    literal: bool = False
    file: str | None = None
    context: int = 0
    ignore_case: bool = False
    not_utf8: bool = False

    def command_line(self) -> list[str]:
        """Hidden files are included, and ignore files are obeyed with or without git. This blocks."""
        above = (self.folder, *self.folder.parents)
        # Unlike `repository_of`, ripgrep does not count a broken link named .git as a repository.
        repository = next((folder for folder in above if (folder / ".git").exists()), None)
        top = self._top(repository)
        # ripgrep obeys the ignore files up to a repository's top, or those of every folder above, or of none.
        between = top not in (repository, self.folder)
        misled = between and ignores_everything(repository or above[-1], self.folder)
        if not misled and (ripgrep := find_program("rg", writable_folders(self.workspace))):
            return [ripgrep, *self._ripgrep_arguments(top, repository)]
        job = [str(top), self.names, self.pattern, self.literal, self.file, self.context, self.ignore_case]
        return [sys.executable, "-P", str(_WALKER), json.dumps([*job, self.not_utf8])]

    def environment(self) -> dict[str, str]:
        """The walker runs git, which must not be one that a confined command has planted. This blocks."""
        return program_environment(writable_folders(self.workspace))

    def _top(self, repository: Path | None) -> Path:
        """Give the outermost folder whose ignore files count. They may not hide all that was asked for."""
        in_workspace = self.folder.is_relative_to(self.workspace)
        top = repository or (self.workspace if in_workspace else self.folder)
        for inner in (self.workspace, self.folder) if in_workspace else (self.folder,):
            if inner.is_relative_to(top) and ignores_everything(top, inner):
                top = inner
        return top

    def _ripgrep_arguments(self, top: Path, repository: Path | None) -> list[str]:
        arguments = list(_ALWAYS)
        if top != repository:  # inside one, this flag would bring in the ignore files of the folders above
            arguments.append("--no-require-git")
            if self.folder == top:
                arguments.append("--no-ignore-parent")
        if self.names:  # as a file type, because --glob would bring back ignored files
            arguments += [*(f"--type-add=wanted:{name}" for name in self.names), "--type=wanted"]
        only = ["--", f"./{self.file}"] if self.file else []
        if self.not_utf8:
            return [*arguments, "--files-with-matches", "--text", "--encoding=none", "-e", _NOT_UTF8, *only]
        if self.pattern is None:
            return [*arguments, "--files"]
        if self.literal:
            arguments.append("--fixed-strings")
        if self.ignore_case:
            arguments.append("--ignore-case")
        if self.context:
            arguments.append(f"--context={self.context}")
        return [*arguments, *_AS_LINES, "-e", self.pattern, *only]


class ScanOutput(Struct, frozen=True):
    """`output` is not `complete` if the scan was stopped, for giving too much or for being `too_slow`."""

    output: bytes
    complete: bool
    too_slow: bool
    error: str


def first_files(scan: Scan, most_bytes: int) -> list[str]:
    """List the files that are found within a few seconds, which is enough for a suggestion. This blocks."""
    nothing = subprocess.DEVNULL
    with subprocess.Popen(
        scan.command_line(),
        cwd=scan.folder,
        env=scan.environment(),
        stdin=nothing,
        stdout=subprocess.PIPE,
        stderr=nothing,
    ) as process:
        assert process.stdout
        timer = threading.Timer(_TIME_FOR_HINTS, process.kill)
        timer.start()
        output = process.stdout.read(most_bytes)
        timer.cancel()
        process.kill()
    return output.decode(errors="replace").split("\0")[:-1]


async def run_scan(scan: Scan, most_bytes: int) -> ScanOutput:
    """Each scan is a process with its own pipes, so only a few run at once, however many steps ask."""
    async with _places.setdefault(asyncio.get_running_loop(), asyncio.Semaphore(SCANS_AT_ONCE)):
        return await _run_scan(scan, most_bytes)


async def _run_scan(scan: Scan, most_bytes: int) -> ScanOutput:
    line, environment = await abandonable(lambda: (scan.command_line(), scan.environment()))
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        *line, cwd=scan.folder, env=environment, stdin=asyncio.subprocess.DEVNULL, stdout=pipe, stderr=pipe
    )
    assert process.stdout
    output, complete, too_slow = bytearray(), False, False
    try:
        async with asyncio.timeout(TIMEOUT):
            while not complete and len(output) < most_bytes:
                output += await process.stdout.read(1 << 20)
                complete = process.stdout.at_eof()
    except TimeoutError:
        too_slow = True
    finally:
        if not complete:
            with suppress(ProcessLookupError):
                process.kill()
        _, said = await process.communicate()
    error = said.decode(errors="replace").strip()
    if error == "too slow":
        return ScanOutput(bytes(output), complete=False, too_slow=True, error="")
    return ScanOutput(bytes(output), complete, too_slow, error)
