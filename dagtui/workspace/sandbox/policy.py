"""What a confined command may touch, as plain data that bubblewrap and Seatbelt are both given."""

from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path


class Access(IntEnum):
    """Where two apply to the same path, the later one here wins."""

    WRITE = 1
    READ = 2
    NONE = 3


@dataclass(frozen=True)
class Layer:
    """The access to a path and all below it, unless a deeper layer says otherwise."""

    path: Path
    access: Access


@dataclass(frozen=True)
class Policy:
    """Whatever is not named here can be read and not written. Every path is real: it holds no link.

    `temporary` is the step's own temporary folder. `read_only` paths are exceptions within `writable` ones.
    `needed` paths can be read even if they lie among the machine's temporary files, which are hidden.
    """

    temporary: Path
    writable: tuple[Path, ...]
    read_only: tuple[Path, ...] = ()
    hidden: tuple[Path, ...] = ()
    needed: tuple[Path, ...] = ()

    def layers(self, beneath: tuple[Layer, ...] = ()) -> list[Layer]:
        """Give the layers that change something, the outermost first, on top of those `beneath` them."""
        wanted = {layer.path: layer.access for layer in beneath}
        wanted |= dict.fromkeys(self.writable, Access.WRITE)
        wanted |= dict.fromkeys(self.read_only, Access.READ)
        wanted |= dict.fromkeys(self.hidden, Access.NONE)
        granted = {*self.writable, *(layer.path for layer in beneath)}
        kept: dict[Path, Access] = {}
        for path, access in sorted(wanted.items(), key=lambda item: item[0].parts):
            around = _access_around(path, kept)
            # Being read-only takes writing away. It must never bring back a part of something hidden.
            reveals = around is Access.NONE and path not in granted
            if access is not around and not reveals:
                kept[path] = access
        return [Layer(path, access) for path, access in kept.items()]


def fixed_folders(layers: list[Layer]) -> list[Path]:
    """Give the writable folders that hold a guarded path, the deepest first. They must not be renamed.

    Otherwise a command could move `config/` aside, and the next one would find `config/.env` unguarded.
    """
    access = {layer.path: layer.access for layer in layers}
    holders = {folder for layer in layers for folder in layer.path.parents} - access.keys()
    fixed = (folder for folder in holders if _access_around(folder, access) is Access.WRITE)
    return sorted(fixed, key=lambda folder: folder.parts, reverse=True)


def _access_around(path: Path, access: dict[Path, Access]) -> Access:
    return next((access[folder] for folder in path.parents if folder in access), Access.READ)
