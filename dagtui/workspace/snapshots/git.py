"""Run git so that nothing in the user's folder or settings decides what it does."""

import os
import subprocess
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from dagtui.errors import DagtuiError
from dagtui.workspace.sandbox.programs import find_program, writable_folders


class GitFailed(DagtuiError):
    """git is missing, or it ended with an error."""


class Git:
    """git in the bare repository `home`. It is not looked for where a confined command may write."""

    def __init__(self, home: Path, folder: Path) -> None:
        self.home = home
        self._folder = folder

    @cached_property
    def program(self) -> str | None:
        return find_program("git", writable_folders(self._folder))

    def run(self, *arguments: str, given: bytes = b"", variables: Mapping[str, str] | None = None) -> bytes:
        """Give the output of a git command that reads `given`."""
        return _output(self.start(*arguments, variables=variables), given)

    def start(self, *arguments: str, variables: Mapping[str, str] | None = None) -> "subprocess.Popen[bytes]":
        isolated = {"GIT_DIR": str(self.home), "GIT_CONFIG_NOSYSTEM": "1", "GIT_ATTR_NOSYSTEM": "1"}
        return self._start(arguments, self.home, {**isolated, **(variables or {})})

    def users_ignore_file(self) -> Path:
        """Give the file of ignore rules that the user has for all repositories."""
        names = ("HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL")
        variables = {name: os.environ[name] for name in names if name in os.environ}
        asked = ("config", "--global", "--includes", "--path", "--default=", "core.excludesFile")
        named = os.fsdecode(_output(self._start(asked, Path("/"), variables))).strip()
        usual = f"{os.environ.get('XDG_CONFIG_HOME') or '~/.config'}/git/ignore"
        return Path(named or usual).expanduser()

    def tracked(self, repository: Path) -> bytes:
        """List the index of one of the user's repositories, with a NUL after each path.

        Of the programs that a repository's settings can name, `ls-files` may start a file system monitor,
        and a transport to fetch a missing tree. Both are turned off.
        """
        asked = ("-c", "core.fsmonitor=", "-c", "safe.directory=*", "ls-files", "-z")
        variables = {"GIT_ALLOW_PROTOCOL": "none", "GIT_OPTIONAL_LOCKS": "0", "GIT_CONFIG_NOSYSTEM": "1"}
        return _output(self._start(asked, repository, variables))

    def _start(
        self, arguments: tuple[str, ...], folder: Path, variables: Mapping[str, str]
    ) -> "subprocess.Popen[bytes]":
        if self.program is None:
            raise GitFailed("git is not installed.", "Install git.")
        pipes: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        # In a session of its own, git does not get the Ctrl+C that is meant for dagtui.
        return subprocess.Popen(
            [self.program, *arguments],
            cwd=folder,
            env={"PATH": os.defpath, "LC_ALL": "C", **variables},
            start_new_session=True,
            **pipes,
        )


def finish(process: "subprocess.Popen[bytes]") -> None:
    """Close the input of a command that was started, and wait for it to end well."""
    _output(process)


def _output(process: "subprocess.Popen[bytes]", given: bytes = b"") -> bytes:
    output, errors = process.communicate(given)
    if process.returncode:
        reason = errors.decode(errors="replace").strip().partition("\n")[0]
        raise GitFailed(f"git failed: {reason or f'exit status {process.returncode}'}.")
    return output
