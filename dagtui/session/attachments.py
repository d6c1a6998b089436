"""The files that a user names with `@` in a message, or with `--attach`. Everything here blocks."""

import os
import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from msgspec.structs import replace

from dagtui.errors import DagtuiError
from dagtui.events import Attachment
from dagtui.redaction import redact
from dagtui.tools.files.excerpts import read_excerpt
from dagtui.tools.images import is_image, read_image
from dagtui.tools.permissions.guards import guards_by_name
from dagtui.tools.protocol import RESULT_LIMIT
from dagtui.tools.size_limit import SizeLimit
from dagtui.workspace.listing.scan import Scan, first_files
from dagtui.workspace.paths import real_path

PIPED_LIMIT = 10_000_000  # bytes
_BYTES_FOR_A_PATH = 400
_MENTION = re.compile(r'(?<![^\s(])@(?:"([^"\n]{1,1024})"|(\S{1,1024}))')
# Korean writes its particles straight after a name: @cart.py를.
_AFTER_A_NAME = re.compile(r"(?<=[A-Za-z0-9])[가-힣]*[.,;:!?)]*$")


def read_attachment(workspace: Path, path: str) -> Attachment:
    """Read a file that the user named, which needs no permission.

    A picture is attached as an image. Long text is cut, with a note on how to read the rest.
    """
    file = workspace / os.path.expanduser(path)  # noqa: PTH111 (Path raises for ~nobody)
    try:
        if not file.exists():
            raise DagtuiError(f"{path} does not exist.", "Paths are relative to the workspace.")
        if file.is_dir():
            raise DagtuiError(f"{path} is a folder.", "Attach a file in it.")
        return _attachment(file, path, RESULT_LIMIT)
    except OSError as error:
        raise DagtuiError(f"{path} cannot be read: {error.strerror}.") from None


def read_piped(stream: BinaryIO, name: str) -> Attachment:
    """Read a stream as a file is read, but whole, since nothing could read on in it later."""
    if len(data := stream.read(PIPED_LIMIT + 1)) > PIPED_LIMIT:
        raise DagtuiError(
            f"The data on {name} is over the limit of 10 MB.", "Save it to a file, and name that in the goal."
        )
    with TemporaryDirectory(prefix="dagtui-") as folder:
        (file := Path(folder, "piped")).write_bytes(data)
        attachment = _attachment(file, name, PIPED_LIMIT + 1)
    return replace(attachment, content=attachment.content or "[It is empty.]", piped=True)


def _attachment(file: Path, path: str, characters: int) -> Attachment:
    if is_image(file):
        image, description = read_image(file, path)
        return Attachment(path, description, image)
    excerpt = read_excerpt(file, path, SizeLimit(characters, 4 * characters))
    notes = list(excerpt.notes)
    if excerpt.next_line:
        notes.append(f"More follows: use read_file with offset={excerpt.next_line}.")
    text = redact(f"{excerpt.text}\n[{' '.join(notes)}]" if notes else excerpt.text)
    return Attachment(path, text, cut=bool(excerpt.next_line) or len(text) > characters)


def workspace_files(workspace: Path, limit: int) -> list[str]:
    """Give at most `limit` paths to offer, the shallowest first, less ignored and secret ones."""
    paths = first_files(
        Scan(real_path(workspace), real_path(workspace)), max(limit * _BYTES_FOR_A_PATH, 1 << 20)
    )
    offered = [(path.count("/"), path) for path in paths if not guards_by_name(path, writing=False)]
    return [path for _, path in sorted(offered)[:limit]]


def read_mentions(text: str, workspace: Path) -> tuple[Attachment, ...]:
    """Read each file named after an @. A word that names no file, such as @override, is only text."""
    paths = []
    for quoted, bare in dict.fromkeys(_MENTION.findall(text)):
        spellings = [quoted] if quoted else [bare, _AFTER_A_NAME.sub("", bare)]
        paths += [path for path in spellings if _is_file(workspace / path)][:1]
    return tuple(read_attachment(workspace, path) for path in dict.fromkeys(paths))


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:
        return False
