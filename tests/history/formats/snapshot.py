"""A user's dagtui folder and workspace, saved as text and put back in any other place.

`history.sql` rebuilds the database row for row, and `files.json` holds every other file. What depends on the
machine is written as a placeholder: the workspace's path, the digests of the paths of its folders (which name
the marks in `backups/` and the repository in `snapshots/`), and the model server's address. Compressed rows
are written as `zlib('their text')`, a file that is not text as a table with its `base64`, and an empty folder
as null.
"""

import base64
import hashlib
import json
import sqlite3
import zlib
from contextlib import closing, suppress

_NOT_KEPT = ("history.db", "history.db-wal", "history.db-shm", "dagtui.log")


def save(root, api_base, target):
    """Save `root/home` and `root/workspace` in the new folder `target`."""
    with closing(sqlite3.connect(root / "home/history.db")) as db:
        sql = "\n".join(dump(db)) + "\n"
    files = {
        path.relative_to(root).as_posix(): _as_json(path)
        for path in sorted(root.rglob("*"))
        if path.name not in _NOT_KEPT and not (path.is_dir() and any(path.iterdir()))
    }
    texts = {"history.sql": sql, "files.json": json.dumps(files, indent=2, ensure_ascii=False) + "\n"}
    target.mkdir()
    for name, text in texts.items():
        for placeholder, value in _placeholders(root, api_base).items():
            text = text.replace(value, placeholder)
        assert str(root) not in text, f"{name} names a folder of this machine"
        (target / name).write_text(text, encoding="utf-8")


def restore(source, root, api_base):
    """Make `root/home` and `root/workspace` as they were saved, with the model at `api_base`."""
    # The first pass makes the workspace's folders, whose paths the second needs.
    for folder in ("workspace/", "home/"):
        for name, saved in json.loads(read(source / "files.json", root, api_base)).items():
            if name.startswith(folder):
                _put_back(root / name, saved)
    load(read(source / "history.sql", root, api_base), root / "home/history.db")


def read(file, root, api_base):
    """Give the text of a saved file, with its placeholders filled in."""
    text = file.read_text(encoding="utf-8")
    for placeholder, value in _placeholders(root, api_base).items():
        text = text.replace(placeholder, value)
    return text


def without_later_fields(loaded, written):
    """Leave out of what was `loaded` the fields that were added after it was `written`."""
    match loaded, written:
        case dict(), dict():
            return {
                key: without_later_fields(value, written[key])
                for key, value in loaded.items()
                if key in written
            }
        case list(), list():
            return [without_later_fields(*pair) for pair in zip(loaded, written, strict=True)]
    return loaded


def load(sql, file):
    """Make a database from what `dump` gave."""
    with closing(sqlite3.connect(file)) as db:
        db.create_function("zlib", 1, lambda text: zlib.compress(text.encode()))
        db.executescript(sql)


def dump(db):
    """Give the SQL that rebuilds `db`. sqlite3's own `iterdump` cannot restore a contentless FTS5 index."""
    for pragma in ("journal_mode", "application_id", "user_version"):
        yield f"PRAGMA {pragma} = {db.execute(f'PRAGMA {pragma}').fetchone()[0]};"
    yield "BEGIN;"
    kinds = dict(db.execute("SELECT name, type FROM pragma_table_list"))
    for name, create in db.execute("SELECT name, sql FROM sqlite_master WHERE sql NOT NULL ORDER BY rowid"):
        # An index's shadow tables are made, with their first rows, by its CREATE VIRTUAL TABLE.
        yield f"DELETE FROM {name};" if kinds.get(name) == "shadow" else f"{create};"
        if kinds.get(name) in ("table", "shadow"):
            columns = db.execute("SELECT name FROM pragma_table_info(?)", (name,))
            values = ", ".join(f"{column}, quote({column})" for (column,) in columns)
            for row in db.execute(f"SELECT {values} FROM {name}"):
                literals = (_literal(name, *pair) for pair in zip(row[::2], row[1::2], strict=True))
                yield f"INSERT INTO {name} VALUES ({', '.join(literals)});"
    yield "COMMIT;"


def _as_json(path):
    if path.is_dir():
        return None
    try:
        return path.read_bytes().decode()
    except UnicodeDecodeError:
        return {"base64": base64.b64encode(path.read_bytes()).decode()}


def _put_back(path, saved):
    path.parent.mkdir(parents=True, exist_ok=True)
    if saved is None:
        path.mkdir(exist_ok=True)
    else:
        path.write_bytes(saved.encode() if isinstance(saved, str) else base64.b64decode(saved["base64"]))


def _placeholders(root, api_base):
    workspace = root / "workspace"
    digests = {
        f"<digest of {folder.relative_to(root).as_posix()}>": hashlib.sha256(bytes(folder)).hexdigest()
        for folder in workspace.rglob("*")
        if folder.is_dir()
    }
    repository = hashlib.sha256(bytes(workspace)).hexdigest()[:24]
    return {"<workspace>": str(workspace), "<api_base>": api_base, **digests, "<repository>": repository}


def _literal(table, value, quoted):
    """Write the bytes of events and of words as text, so that they can be read and their paths replaced."""
    if table not in ("events", "words") or not isinstance(value, bytes):
        return quoted
    template = "CAST('{}' AS BLOB)"
    with suppress(zlib.error):
        value, template = zlib.decompress(value), "zlib('{}')"
    return template.format(value.decode().replace("'", "''"))
