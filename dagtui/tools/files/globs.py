"""Globs such as `src/**/*.{py,ts}`. One with no folder in it matches at any depth."""

import fnmatch
import re
from collections.abc import Iterable
from functools import cache

from msgspec import Struct

from dagtui.errors import DagtuiError
from dagtui.workspace.paths import comparable
from dagtui.workspace.patterns import MOST_CHOICES, brace_choices

# ripgrep matches a name's bytes, so it can be trusted with only the plain parts of a glob.
_NOT_PLAIN = re.compile(r"(?:\[.*\]|[^\w.-])+", re.ASCII)


class Glob(Struct, frozen=True):
    """A file fits if its name fits any of `names`, and its folder any of `folders`. Empty means any."""

    names: tuple[str, ...]
    folders: tuple[str, ...]

    @classmethod
    def of(cls, pattern: str) -> "Glob":
        unescaped = re.sub(r"\\([][()])", r"\1", comparable(pattern))
        folders, _, name = unescaped.strip().removeprefix("./").rpartition("/")
        if name in ("", "**") and pattern:
            folders, name = f"{folders or '**'}/**", "*"
        glob = cls(brace_choices(name) if name.strip("*") else (), brace_choices(folders) if folders else ())
        every = (*glob.names, *glob.folders)
        if pattern.startswith("!"):
            raise DagtuiError(f"The glob {pattern} cannot be negated.", "Name the files that you do want.")
        if len(every) > MOST_CHOICES or any(re.search(r"[{}]|\[[^]]*$", each) for each in every):
            raise DagtuiError(
                f"{pattern} is not a glob that can be used.", "Try one like *.py or src/**/*.ts."
            )
        return glob

    @property
    def rough_names(self) -> tuple[str, ...]:
        """Globs for a scan. They let through every name that fits, and `select` drops the others."""
        return tuple(_NOT_PLAIN.sub("*", name) for name in self.names)

    def select(self, paths: Iterable[str], prefix: str = "") -> list[str]:
        """Of the paths that a scan for `rough_names` found, give those that fit, alone or after `prefix`.

        Web frameworks name files and folders like `[user]`, so brackets are first read as part of a name.
        Only if nothing fits are they read as a set of characters.
        """
        paths = list(paths)
        names, folders = (
            tuple(each.replace("[", "[[]") for each in globs) for globs in (self.names, self.folders)
        )
        literal = Glob(names, folders)
        return (literal._fitting(paths, prefix) if literal != self else []) or self._fitting(paths, prefix)

    def _fitting(self, paths: list[str], prefix: str) -> list[str]:
        if self.names:
            is_exact = self.names == self.rough_names  # The scan has then settled it for a path in ASCII.
            fits_name = re.compile("|".join(map(fnmatch.translate, self.names))).match
            paths = [
                path
                for path in paths
                if (is_exact and path.isascii()) or fits_name(comparable(path.rpartition("/")[2]))
            ]
        if self.folders:
            fits = cache(lambda folder: self._fits_folder(folder) or self._fits_folder(prefix + folder))
            paths = [path for path in paths if fits(path.rpartition("/")[0])]
        return paths

    def _fits_folder(self, folder: str) -> bool:
        return any(_fits(comparable(folder), pattern) for pattern in self.folders)


def _fits(folder: str, pattern: str) -> bool:
    """Match a folder against a glob in which `**` stands for any number of folders."""
    parts = [part for part in folder.split("/") if part]
    reached = {0}
    for glob in filter(None, pattern.split("/")):
        if glob == "**":
            reached = set(range(min(reached, default=len(parts) + 1), len(parts) + 1))
        else:
            reached = {n + 1 for n in reached if n < len(parts) and fnmatch.fnmatchcase(parts[n], glob)}
    return len(parts) in reached
