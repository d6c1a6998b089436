"""Globs such as `src/**/*.{py,ts}`. One with no folder in it matches at any depth."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase

from dagtui.errors import DagtuiError

_CHOICE = re.compile(r"\{([^{}]*)\}")
_MOST_CHOICES = 100


@dataclass(frozen=True)
class Glob:
    """A file fits if its name fits any of `names`, and its folder any of `folders`. Empty means any."""

    names: tuple[str, ...]
    folders: tuple[str, ...]

    @classmethod
    def of(cls, pattern: str) -> "Glob":
        folders, _, name = pattern.strip().removeprefix("./").rpartition("/")
        if name in ("", "**") and pattern:
            folders, name = f"{folders or '**'}/**", "*"
        glob = cls(_choices(name) if name.strip("*") else (), _choices(folders) if folders else ())
        every = (*glob.names, *glob.folders)
        if pattern.startswith("!"):
            raise DagtuiError(f"The glob {pattern} cannot be negated.", "Name the files that you do want.")
        if len(every) > _MOST_CHOICES or any(re.search(r"[{}]|\[[^]]*$", each) for each in every):
            raise invalid_glob(pattern)
        return glob

    def fits_folder(self, folder: str) -> bool:
        return not self.folders or any(_fits(folder, pattern) for pattern in self.folders)


def invalid_glob(pattern: str) -> DagtuiError:
    return DagtuiError(f"{pattern} is not a glob that can be used.", "Try one like *.py or src/**/*.ts.")


def _choices(pattern: str) -> tuple[str, ...]:
    ahead = [pattern]
    done: list[str] = []
    while ahead and len(done) <= _MOST_CHOICES:
        if choice := _CHOICE.search(text := ahead.pop()):
            ahead += [text[: choice.start()] + each + text[choice.end() :] for each in choice[1].split(",")]
        else:
            done.append(text)
    return tuple(done)


def _fits(folder: str, pattern: str) -> bool:
    """Match a folder against a glob in which `**` stands for any number of folders."""
    parts = [part for part in folder.split("/") if part]
    reached = {0}
    for glob in filter(None, pattern.split("/")):
        if glob == "**":
            reached = set(range(min(reached, default=len(parts) + 1), len(parts) + 1))
        else:
            reached = {n + 1 for n in reached if n < len(parts) and fnmatchcase(parts[n], glob)}
    return len(parts) in reached
