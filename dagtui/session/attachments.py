"""The files that a user names with `@` in a message, or with `--attach`. Everything here blocks."""

import os
from pathlib import Path
from typing import BinaryIO

from msgspec.structs import replace

from dagtui.errors import DagtuiError
from dagtui.events import Attachment
from dagtui.redaction import redact
from dagtui.temporary import temporary_folder
from dagtui.tools.files.excerpts import read_excerpt
from dagtui.tools.images import is_image, read_image
from dagtui.tools.permissions.guards import guards_by_name
from dagtui.tools.protocol import RESULT_LIMIT
from dagtui.tools.size_limit import SizeLimit
from dagtui.workspace.listing.scan import Scan, first_files
from dagtui.workspace.paths import as_stored, real_path

PIPED_LIMIT = 10_000_000  # bytes
_BYTES_FOR_A_PATH = 400


def locate(workspace: Path, path: str) -> Path:
    return as_stored(workspace / os.path.expanduser(path))  # noqa: PTH111 (Path raises for ~nobody)


def read_attachment(workspace: Path, path: str, lines: tuple[int, int] | None = None) -> Attachment:
    """Read a file that the user named, which needs no permission.

    A picture is attached as an image. Long text is cut, with a note on how to read the rest.
    `lines` are the first and the last line to attach, if not all are wanted.
    """
    file = locate(workspace, path)
    try:
        if not file.exists():
            raise DagtuiError(f"{path} does not exist.", "Paths are relative to the workspace.")
        if file.is_dir():
            raise DagtuiError(f"{path} is a folder.", "Attach a file in it.")
        return _attachment(file, path, RESULT_LIMIT, lines)
    except OSError as error:
        raise DagtuiError(f"{path} cannot be read: {error.strerror}.") from None


def read_piped(stream: BinaryIO, name: str) -> Attachment:
    """Read a stream as a file is read, but whole, since nothing could read on in it later."""
    if len(data := stream.read(PIPED_LIMIT + 1)) > PIPED_LIMIT:
        raise DagtuiError(
            f"The data on {name} is over the limit of 10 MB.", "Save it to a file, and name that in the goal."
        )
    with temporary_folder() as folder:
        (file := Path(folder, "piped")).write_bytes(data)
        attachment = _attachment(file, name, PIPED_LIMIT + 1)
    return replace(attachment, content=attachment.content or "[It is empty.]", piped=True)


def _attachment(file: Path, path: str, characters: int, lines: tuple[int, int] | None = None) -> Attachment:
    if is_image(file):
        image, description = read_image(file, path)
        return Attachment(path, description, image)
    first, count = (lines[0], lines[1] - lines[0] + 1) if lines else (1, 0)
    excerpt = read_excerpt(file, path, SizeLimit(characters, 4 * characters), first, count)
    notes = list(excerpt.notes)
    if more := excerpt.next_line not in (None, first + count):
        notes.append(f"More follows: use read_file with offset={excerpt.next_line}.")
    text = redact(f"{excerpt.text}\n[{' '.join(notes)}]" if notes else excerpt.text)
    name = f"{path}:{lines[0]}-{lines[1]}" if lines else path
    return Attachment(name, text, cut=more or len(text) > characters)


def workspace_files(workspace: Path, limit: int, folder: Path | None = None) -> list[str]:
    """Give at most `limit` paths in a folder, the shallowest first, less ignored and secret ones."""
    paths = first_files(
        Scan(real_path(folder or workspace), real_path(workspace)), max(limit * _BYTES_FOR_A_PATH, 1 << 20)
    )
    offered = [(path.count("/"), path) for path in paths if not guards_by_name(path, writing=False)]
    return [path for _, path in sorted(offered)[:limit]]
