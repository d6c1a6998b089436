"""Reading a settings file, with errors that say where the fault is."""

import io
from pathlib import Path
from typing import Any

from dagtui.documents import parse_document
from dagtui.encoding import decode_exactly
from dagtui.errors import UsageError


def read_table(path: Path) -> dict[str, Any]:
    """Give the contents of a TOML or JSON file, or nothing if there is no such file."""
    try:
        text = io.StringIO(decode_exactly(path.read_bytes()), newline=None).read()
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.", "Check its permissions.") from error
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not text, or has damaged characters.", "Save it as UTF-8.") from error
    table = parse_document(text, str(path), is_json=path.suffix == ".json")
    if not isinstance(table, dict):
        raise UsageError(f"{path} must hold a JSON object.", "Put its contents between { and }.")
    return table
