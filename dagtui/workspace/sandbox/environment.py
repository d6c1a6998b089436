"""The variables of a confined command, and the cache that they point its tools to."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

# The word must end there, so that TOKENIZERS_PARALLELISM and KEYBOARD_LAYOUT stay.
_NAMES_A_SECRET = re.compile(
    r"(KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL|AUTHORIZATION)S?(?![A-Z])|_(PASS|PWD|PAT|AUTH)$"
)
# A proxy would take the requests for the step's own server. git refuses to run with GIT_CONFIG_COUNT when
# GIT_CONFIG_KEY_0 is gone.
_OF_NO_USE = re.compile(r".*_PROXY|GIT_CONFIG_(COUNT|VALUE_\d+)|SSH_AUTH_SOCK|XDG_RUNTIME_DIR")
# Each variable, and its folder in the cache. All other tools that keep a cache follow XDG_CACHE_HOME.
_CACHES = {
    "CCACHE_DIR": "ccache",
    "GOCACHE": "go-build",
    "npm_config_cache": "npm",
    "PIP_CACHE_DIR": "pip",
    "UV_CACHE_DIR": "uv",
}
# These folders of the user's cache hold what was installed or downloaded, which a command cannot fetch again.
_INSTALLED = (
    *("Cypress", "deno", "huggingface", "ms-playwright", "node"),
    *("pre-commit", "puppeteer", "pypoetry", "torch"),
)


def confined_environment(
    given: Mapping[str, str], temporary: Path, cache: Path, pass_env: Sequence[str] = ()
) -> dict[str, str]:
    """`pass_env` holds globs for the variables that stay, though their names say that they are secrets."""
    own = {
        **{name: str(cache / folder) for name, folder in _CACHES.items()},
        **dict.fromkeys(("TMPDIR", "TMP", "TEMP"), str(temporary)),
        "XDG_CACHE_HOME": str(cache),
        "CARGO_NET_OFFLINE": "true",  # or cargo tries the network for half a minute before it gives up
    }
    replaced = {name.upper() for name in own}
    kept = {
        name: value
        for name, value in given.items()
        if not ((upper := name.upper()) in replaced or _OF_NO_USE.fullmatch(upper))
        and (not _NAMES_A_SECRET.search(upper) or any(fnmatchcase(name, each) for each in pass_env))
    }
    return kept | own


def prepare_cache(cache: Path) -> None:
    """Make the cache, with a link to each thing that the user has installed in their own. Blocks."""
    cache.mkdir(parents=True, exist_ok=True)
    os.utime(cache)  # Pruning goes by the time of its last use.
    users = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    for name in _INSTALLED:
        with suppress(OSError):  # the link is already there, or the user's cache cannot be read
            if (users / name).is_dir():
                (cache / name).symlink_to(users / name)
