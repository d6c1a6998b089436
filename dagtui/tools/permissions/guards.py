"""The paths and addresses that need the user's yes in every mode. They are told by name, with no I/O."""

import fnmatch
import ipaddress
import re
from enum import Enum

_SECRET_FILES = (
    ".env .env.* .env-* *.env .envrc *.pem *.key *.p12 *.pfx *.jks *.keystore *.ppk *.kdbx id_rsa* id_dsa* "
    "id_ecdsa* id_ed25519* .netrc .npmrc .pypirc .pgpass .htpasswd .git-credentials credentials.json "
    "secrets.json secrets.toml secrets.yaml secrets.yml"
)
_SECRET_FILE = re.compile("|".join(map(fnmatch.translate, _SECRET_FILES.split())))
_SECRET_FOLDERS = frozenset({".ssh", ".gnupg", ".aws", ".kube"})
_PUBLISHED = (".example", ".sample", ".template", ".dist", ".pub")
_SETTINGS_FILES = (".dagtui.toml", ".mcp.json")
_NAT64 = ipaddress.ip_network("64:ff9b::/96")


class Guard(Enum):
    """Each value finishes the sentence "It is …"."""

    OUTSIDE = "outside the workspace"
    SECRET = "a file that may hold secrets"
    GIT = "part of git's own files"
    SETTINGS = "part of dagtui's own settings"
    PRIVATE = "a loopback or private address"


def guards_by_name(path: str, *, writing: bool) -> set[Guard]:
    parts = path.lower().split("/")
    guards = set()
    secret = _SECRET_FILE.match(parts[-1]) or not _SECRET_FOLDERS.isdisjoint(parts)
    if secret and not parts[-1].endswith(_PUBLISHED):
        guards.add(Guard.SECRET)
    if writing and ".git" in parts:
        guards.add(Guard.GIT)
    if writing and parts[-1] in _SETTINGS_FILES:
        guards.add(Guard.SETTINGS)
    return guards


def is_private(host: str) -> bool:
    """Say whether a host name or an IP address is off the public internet. A name is not looked up."""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    if isinstance(address, ipaddress.IPv6Address):
        carried = ipaddress.IPv4Address(int(address) & 0xFFFFFFFF) if address in _NAT64 else None
        address = address.ipv4_mapped or address.sixtofour or carried or address
    return not address.is_global or address.is_multicast


def glob_names(pattern: str, guard: Guard) -> bool:
    """Say whether a rule's glob names the guarded thing on purpose, as `*.pem` does and `src/*` does not."""
    letters = re.sub(r"[*?]", "", pattern)
    names_a_folder = pattern.startswith("/") or bool(letters.rpartition("/")[0].strip("/"))
    match guard:
        case Guard.PRIVATE:
            return bool(letters.strip(".:"))
        case Guard.OUTSIDE:
            return names_a_folder
        case Guard.SETTINGS if "dagtui" in letters:
            return True
        case _:
            return guard in guards_by_name(letters, writing=True)
