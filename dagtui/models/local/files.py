"""Which file a built-in model's name stands for."""

import os
import re
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import quote

from msgspec import Struct

from dagtui.errors import UsageError
from dagtui.models.protocol import NoModel
from dagtui.settings.folders import Folders

DEFAULT_FILE = "unsloth/Qwen3-4B-Instruct-2507-GGUF/Qwen3-4B-Instruct-2507-Q4_K_M.gguf"
DEFAULT_DESCRIPTION = "Qwen3 4B Instruct, a download of 2.5 GB from Hugging Face"

_ON_THE_HUB = re.compile(r"(\w[\w.-]*/\w[\w.-]*)/((?:\w[\w.+-]*/)*\w[\w.+-]*\.gguf)", re.IGNORECASE)


class _Unusable(NoModel, UsageError):
    """The model that was named cannot be run here."""


class ModelFile(Struct, frozen=True):
    """Where a model's file is kept, and where it is downloaded from. The user's own file has no `url`."""

    path: Path
    url: str | None = None


def locate(name: str, folders: Folders) -> ModelFile:
    """Read `local`, `local:PATH` or `local:OWNER/REPO/FILE`. A path that exists wins."""
    given = name.partition(":")[2]
    path = Path(os.path.expanduser(given))  # noqa: PTH111 - pathlib's raises for an unknown user
    if given and path.is_file():
        return ModelFile(path.resolve())
    if not (parts := _ON_THE_HUB.fullmatch(given or DEFAULT_FILE)):
        raise _Unusable(
            f"There is no model file at {path}.",
            "Name a GGUF file as local:PATH, or one on Hugging Face as local:OWNER/REPO/FILE.gguf.",
        )
    hub = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
    return ModelFile(folders.cache / "models" / parts[0], f"{hub}/{parts[1]}/resolve/main/{quote(parts[2])}")


def require_extra() -> None:
    if find_spec("xllamacpp") is None:
        raise _Unusable(
            "The built-in model needs llama.cpp, which is not installed.",
            "Install dagtui with its `local` extra (in its folder: pip install '.[local]').",
        )
