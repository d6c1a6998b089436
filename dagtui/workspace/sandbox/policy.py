"""What a confined command may touch, as plain data that bubblewrap and Seatbelt are both given."""

from collections.abc import Iterator
from enum import IntEnum
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from dagtui.workspace.sandbox.view import View

# Layers are worked out for every command, and a path's parts are many times faster to compare than the path.
_Parts = tuple[str, ...]


class Access(IntEnum):
    """Where two apply to the same path, the later one here wins."""

    WRITE = 1
    READ = 2
    NONE = 3


class Layer(Struct, frozen=True):
    """The access to a path and all below it, unless a deeper layer says otherwise."""

    path: Path
    access: Access


class Policy(Struct, frozen=True):
    """Whatever is not named here can be read and not written. Every path is real: it holds no link.

    `temporary` is the step's own temporary folder. `read_only` paths are exceptions within `writable` ones.
    `needed` paths can be read even if they lie among the machine's temporary files, which are hidden.
    """

    temporary: Path
    writable: tuple[Path, ...]
    read_only: tuple[Path, ...] = ()
    hidden: tuple[Path, ...] = ()
    needed: tuple[Path, ...] = ()
    view: View | None = None
    pass_env: tuple[str, ...] = ()  # globs for the secret variables that a command keeps

    def in_view(self, view: View) -> "Policy":
        """Give the policy for a command that works in a private copy, and may not write the real folder."""
        if view.bwrap:
            return replace(self, read_only=(*self.read_only, *view.shared), view=view)
        # The guards hold at both paths. A shared path is reached through a link, at the real one.
        return replace(
            self,
            writable=(*self.writable, view.copy),
            read_only=(*self.read_only, view.root, *map(view.source, self.read_only)),
            hidden=(*self.hidden, *map(view.source, self.hidden)),
        )

    def source(self, path: Path) -> Path:
        """Say where the bytes are that a command sees at `path`."""
        return self.view.source(path) if self.view else path

    def layers(self, beneath: tuple[Layer, ...] = ()) -> list[Layer]:
        """Give the layers that change something, the outermost first, on top of those `beneath` them."""
        wanted = {layer.path: layer.access for layer in beneath}
        moved = {self.view.root, *self.view.shared} if self.view else set()
        wanted |= {self.view.root: Access.WRITE} if self.view else {}
        wanted |= dict.fromkeys(self.writable, Access.WRITE)
        wanted |= dict.fromkeys(self.read_only, Access.READ)
        wanted |= dict.fromkeys(self.hidden, Access.NONE)
        granted = {*self.writable, *(layer.path for layer in beneath)}
        kept: dict[_Parts, Layer] = {}
        for path, access in sorted(wanted.items(), key=lambda item: item[0].parts):
            around = _access_around(path.parts, kept)
            # Being read-only takes writing away. It must never bring back a part of something hidden.
            reveals = around is Access.NONE and path not in granted
            if (access is not around or path in moved) and not reveals:
                kept[path.parts] = Layer(path, access)
        return list(kept.values())


def fixed_folders(layers: list[Layer]) -> list[Path]:
    """Give the writable folders that hold a guarded path, the deepest first. They must not be renamed.

    Otherwise a command could move `config/` aside, and the next one would find `config/.env` unguarded.
    """
    by_path = {layer.path.parts: layer for layer in layers}
    holders = {folder for path in by_path for folder in _parents(path)} - by_path.keys()
    fixed = (folder for folder in holders if _access_around(folder, by_path) is Access.WRITE)
    return [Path(*folder) for folder in sorted(fixed, reverse=True)]


def _access_around(path: _Parts, layers: dict[_Parts, Layer]) -> Access:
    return next((layers[folder].access for folder in _parents(path) if folder in layers), Access.READ)


def _parents(path: _Parts) -> Iterator[_Parts]:
    return (path[:length] for length in range(len(path) - 1, 0, -1))
