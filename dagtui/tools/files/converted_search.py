"""Searching what a scan cannot read: documents, and text that is not UTF-8.

Their text is written to a temporary folder and scanned there, so a pattern means the same for every file, and
a line has the number that `read_file` gives it.
"""

import os
import time
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import replace

from dagtui.encoding import open_text
from dagtui.errors import DagtuiError
from dagtui.figures import counted
from dagtui.temporary import temporary_folder
from dagtui.threads import abandonable, stop_if_abandoned, to_the_end
from dagtui.tools.documents.formats import BINARY_SUFFIXES, LARGEST_FILE, PDF, RTF, is_document, kind_named_by
from dagtui.tools.documents.reader import DocumentReader
from dagtui.workspace.listing.scan import Scan, ScanOutput, run_scan

SECONDS_TO_CONVERT = 20
_BYTES_OF_NAMES = 10_000_000
_FILES_NAMED = 3
_NOT_DOCUMENTS = ("~$", "._")  # Office's lock files and macOS's attributes bear their document's name.
_NO_OUTPUT = ScanOutput(b"", complete=True, too_slow=False, error="")


class Converted(Struct):
    """Files by their paths from the scanned folder. `paths` gives each one's temporary file."""

    paths: dict[str, Path] = field(default_factory=dict)
    found: ScanOutput = _NO_OUTPUT
    unreadable: list[str] = field(default_factory=list)
    out_of_time: list[str] = field(default_factory=list)
    all_listed: bool = True

    def notes(self, name_of: Callable[[str], str]) -> list[str]:
        """Count the files that were passed over, and say how to read them."""
        notes = (
            []
            if self.all_listed and not self.found.too_slow
            else ["[Some documents may not have been searched. Narrow path or glob.]"]
        )
        for paths, advice in (
            (self.unreadable, "could not be read, and read_file says why"),
            (self.out_of_time, "not searched in time; search again, narrow path, or use read_file"),
        ):
            if paths:
                named = ", ".join(map(name_of, paths[:_FILES_NAMED])) + ", …" * (len(paths) > _FILES_NAMED)
                notes.append(f"[{counted(len(paths), 'file')} {advice}: {named}]")
        return notes


async def files_to_convert(scan: Scan) -> ScanOutput:
    """List the files that `scan` covers and that are not plain UTF-8."""
    return await run_scan(replace(scan, pattern=None, not_utf8=True), _BYTES_OF_NAMES)


@asynccontextmanager
async def search_converted(
    scan: Scan, listed: ScanOutput, select: Callable[[list[str]], Iterable[str]], most_bytes: int
) -> AsyncIterator[Converted]:
    """Search those of the `listed` files that `select` keeps. The temporary files last for the block."""
    if not listed.output:
        yield Converted(all_listed=listed.complete)
        return
    cleanup = ExitStack()
    try:
        folder = await to_the_end(lambda: cleanup.enter_context(temporary_folder()))
        converted = Converted(all_listed=listed.complete)
        paths = os.fsdecode(listed.output).split("\0")[:-1]
        await abandonable(lambda: _convert(scan.folder, select(paths), folder, converted))
        if converted.paths:
            converted.found = await run_scan(replace(scan, folder=folder, names=(), file=None), most_bytes)
        yield converted
    finally:
        await to_the_end(cleanup.close)


def _convert(source: Path, paths: Iterable[str], folder: Path, converted: Converted) -> None:
    deadline = time.monotonic() + SECONDS_TO_CONVERT
    with DocumentReader() as reader:
        for path in paths:
            stop_if_abandoned()
            if Path(path).suffix.lower() in BINARY_SUFFIXES or Path(path).name.startswith(_NOT_DOCUMENTS):
                continue
            if time.monotonic() > deadline:
                converted.out_of_time.append(path)
                continue
            try:
                text = _text_of(source / path, reader)
            except (DagtuiError, OSError):
                converted.unreadable.append(path)
                continue
            if text is not None:
                copy = converted.paths[path] = folder / str(len(converted.paths))
                copy.write_bytes(text.replace("\0", " ").encode(errors="replace"))


def _text_of(path: Path, reader: DocumentReader) -> str | None:
    with path.open("rb") as file:
        start = file.read(8)
        # Wheels and other packages are ZIP archives too, so only PDF and RTF are known by contents alone.
        is_likely = kind_named_by(path.name) or not path.suffix or start.startswith((PDF, RTF))
        if is_likely and is_document(path.name, start):
            return reader.read(path, path.name).text
        file.seek(0)
        if not (text := open_text(file)):
            return None
        if path.stat().st_size > LARGEST_FILE:
            raise DagtuiError(f"{path.name} is too large to convert.")
        return text.read()
