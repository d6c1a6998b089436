"""`saved.toml`: what the user chose in the app.

It has the tables of `config.toml`, and two more:

- `config_was` holds a digest of what `config.toml` said about each key when the user chose a value for it.
  Once `config.toml` says something else, the choice no longer applies.
- `workspaces` holds, for each folder, the rules that the user allowed for always, the digests of the
  files that they trusted, and whether they chose the sandbox there.
"""

import hashlib
import json
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from dagtui.errors import DagtuiError, UsageError
from dagtui.settings.files import read_table
from dagtui.settings.folders import Folders
from dagtui.settings.layer import Layer, from_keys, from_tables

_EDIT_LOCK = threading.Lock()


class Remembered(msgspec.Struct):
    """What is saved about one workspace."""

    allow: list[str] = []
    trusted: dict[str, str] = {}
    sandbox: bool = False


class _ExtraTables(msgspec.Struct):
    config_was: dict[str, str] = {}
    workspaces: dict[str, Remembered] = {}


def config_layer(folders: Folders) -> Layer:
    return from_tables(read_table(folders.config_file), str(folders.config_file))


def saved_layer(folders: Folders, config: Layer) -> Layer:
    """Give the saved choices, except those whose key has since changed in `config.toml`."""
    tables, extra = _read(folders)
    choices = from_tables(tables, str(folders.saved_file))
    now = {key: _digest(config.get(key)) for key in choices}
    return {key: value for key, value in choices.items() if extra.config_was.get(key, now[key]) == now[key]}


def remembered(folders: Folders, workspace: Path) -> Remembered:
    return _read(folders)[1].workspaces.get(str(workspace), Remembered())


def save_choice(folders: Folders, key: str, value: object) -> None:
    """Remember a setting by its dotted key. None forgets it."""
    if value is not None:
        from_keys({key: value}, "The choice")
    section, _, name = key.partition(".")
    with _edit(folders) as (tables, extra):
        tables.setdefault(section, {}).pop(name, None)
        if value is not None:
            tables[section][name] = value
        extra.config_was[key] = _digest(config_layer(folders).get(key))


def allow_always(folders: Folders, workspace: Path, rules: Sequence[str]) -> None:
    with edit_workspace(folders, workspace) as entry:
        entry.allow = list(dict.fromkeys([*entry.allow, *rules]))


def remember_sandbox(folders: Folders, workspace: Path, chosen: bool) -> bool:
    """Remember, or forget, that this workspace starts in the sandbox mode. Say whether that is a change."""
    if changed := remembered(folders, workspace).sandbox != chosen:
        with edit_workspace(folders, workspace) as entry:
            entry.sandbox = chosen
    return changed


@contextmanager
def edit_workspace(folders: Folders, workspace: Path) -> Iterator[Remembered]:
    with _edit(folders) as (_, extra):
        yield extra.workspaces.setdefault(str(workspace), Remembered())


def _read(folders: Folders) -> tuple[dict[str, Any], _ExtraTables]:
    tables = read_table(folders.saved_file)
    try:
        extra = msgspec.convert(tables, _ExtraTables)
    except msgspec.ValidationError as error:
        raise UsageError(f"{folders.saved_file}: {error}.", "Mend that entry, or remove it.") from error
    choices = {name: table for name, table in tables.items() if name not in _ExtraTables.__struct_fields__}
    return choices, extra


@contextmanager
def _edit(folders: Folders) -> Iterator[tuple[dict[str, Any], _ExtraTables]]:
    import tomli_w

    with _EDIT_LOCK:
        tables, extra = _read(folders)
        yield tables, extra
        try:
            folders.config.mkdir(parents=True, exist_ok=True, mode=0o700)
            with tempfile.NamedTemporaryFile(dir=folders.config, prefix=".saved-", delete=False) as file:
                tomli_w.dump(msgspec.to_builtins(tables) | msgspec.to_builtins(extra), file)
            Path(file.name).replace(folders.saved_file)
        except OSError as error:
            cause = f"Cannot save to {folders.saved_file}: {error.strerror}."
            raise DagtuiError(cause, "Check the folder's permissions and the disk's free space.") from error


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:16]
