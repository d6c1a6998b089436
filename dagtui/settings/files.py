"""Reading a settings file, with errors that say where the fault is."""

import json
import tomllib
from pathlib import Path
from typing import Any

from dagtui.errors import UsageError


def read_table(path: Path) -> dict[str, Any]:
    """Give the contents of a TOML or JSON file, or nothing if there is no such file."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        table = json.loads(text) if path.suffix == ".json" else tomllib.loads(text)
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.", "Check its permissions.") from error
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not UTF-8 text.", "Save it as UTF-8.") from error
    except ValueError as error:
        kind = path.suffix[1:].upper()
        cure = "Mend the file at that place."
        if "key part" in str(error):
            cure += ' A name in Korean or with spaces needs quotes, as in [agents."검토"].'
        raise UsageError(f"{path} is not valid {kind}: {error}.", cure) from error
    if not isinstance(table, dict):
        raise UsageError(f"{path} must hold a JSON object.", "Put its contents between { and }.")
    return table
