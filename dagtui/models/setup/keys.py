"""Providers' keys: from the environment, else from the system keyring."""

import asyncio
import logging
import os
import re
from pathlib import Path

from dagtui.errors import DagtuiError
from dagtui.redaction import remember_secret
from dagtui.settings.folders import Folders
from dagtui.settings.secrets import without_login
from dagtui.threads import abandonable

log = logging.getLogger(__name__)

_SERVICE = "dagtui"
_UNLOCK_SECONDS = 60  # the system may be asking for the user's password

_given: dict[str, str] = {}


def key_variable_for(address: str) -> str:
    """Name the variable for a server's key. It is the server's own, so that no key goes to the wrong host."""
    host = without_login(address).partition("://")[2].partition("/")[0]
    return f"SERVER_{re.sub(r'[^A-Z0-9]+', '_', host.upper()).strip('_')}_API_KEY"


def is_servers_variable(variable: str) -> bool:
    """Say whether `key_variable_for` gave this name. It may be unset, since many servers need no key."""
    return bool(re.fullmatch(r"SERVER_\w+_API_KEY", variable))


def _index(folders: Folders) -> Path:
    """Give the file that lists the keys in the keyring, so that it is opened only for a key that it holds.

    Opening the keyring is slow, and may ask for the user's password.
    """
    return folders.data / "keyring-names.txt"


def _stored_names(folders: Folders) -> list[str]:
    try:
        return _index(folders).read_text(encoding="utf-8").split()
    except OSError:
        return []


async def find_key(variable: str, folders: Folders) -> str | None:
    if key := _given.get(variable) or os.environ.get(variable, "").strip():
        remember_secret(key)
        return key
    try:
        async with asyncio.timeout(_UNLOCK_SECONDS):
            return await abandonable(lambda: _from_keyring(variable, folders))
    except Exception:  # each backend has errors of its own
        log.warning("Could not read %s from the keyring", variable, exc_info=True)
        return None


def _from_keyring(variable: str, folders: Folders) -> str | None:
    if variable not in _stored_names(folders):
        return None
    import keyring

    if key := keyring.get_password(_SERVICE, variable):
        remember_secret(key)
    return key


async def keep_key(variable: str, key: str, folders: Folders) -> None:
    """Use this key from now on, and store it. Where there is no keyring it lasts until dagtui quits."""
    remember_secret(key)
    _given[variable] = key
    try:
        await abandonable(lambda: _to_keyring(variable, key, folders))
    except Exception as error:
        log.warning("Could not write %s to the keyring", variable, exc_info=True)
        raise DagtuiError(
            "There is no system keyring that takes the key, so it lasts only until dagtui quits.",
            f"To keep it, set {variable} in your shell's profile.",
        ) from error


def _to_keyring(variable: str, key: str, folders: Folders) -> None:
    import keyring

    keyring.set_password(_SERVICE, variable, key)
    if keyring.get_password(_SERVICE, variable) != key:
        raise LookupError("the keyring forgot the key at once")
    folders.data.mkdir(parents=True, exist_ok=True)
    _index(folders).write_text("\n".join(sorted({*_stored_names(folders), variable})), encoding="utf-8")
