"""Asking git about the user's repository, without changing it or running anything that it configures."""

import subprocess
from pathlib import Path

from dagtui.workspace.paths import repository_of
from dagtui.workspace.sandbox.programs import find_program, program_environment, writable_folders

_SECONDS = 5
_STATUS_LINES = 15
_HARMLESS = ("--no-optional-locks", "--no-pager", "-c", "core.fsmonitor=false", "-c", "core.quotePath=false")


def status(workspace: Path) -> str:
    """Give the branch and the uncommitted changes in a few lines, or nothing outside a repository."""
    # `git status` runs a file's clean filter to see whether it changed, so each filter is switched off.
    configured = _git(workspace, "config", "-z", "--name-only", "--get-regexp", r"^filter\.") or ""
    no_filters = {
        name: "false" if name.endswith(".required") else "" for name in configured.split("\0") if name
    }
    output = _git(
        workspace, "status", "--short", "--branch", "--ignore-submodules=all", ".", config=no_filters
    )
    if not output:
        return "not able to report on this repository." if repository_of(workspace) else ""
    branch, *changes = output.splitlines()
    if len(changes) > _STATUS_LINES:
        changes[_STATUS_LINES:] = [f"({len(changes) - _STATUS_LINES:,} more)"]
    state = ", with these uncommitted changes:" if changes else ", with no uncommitted changes."
    return "\n".join([f"on {branch.removeprefix('## ')}{state}", *changes])


def files(workspace: Path) -> list[str]:
    """List the files that git does not ignore, or none outside a repository."""
    output = _git(workspace, "ls-files", "-z", "--cached", "--others", "--exclude-standard") or ""
    return [name for name in output.split("\0") if name]


def _git(workspace: Path, *arguments: str, config: dict[str, str] | None = None) -> str | None:
    if not repository_of(workspace):
        return None
    writable = writable_folders(workspace)
    if (program := find_program("git", writable)) is None:
        return None
    environment = program_environment(writable) | {"GIT_CONFIG_COUNT": str(len(config or {})), "LC_ALL": "C"}
    # To fetch what a partial clone lacks, git would run a program that the repository's settings name.
    environment["GIT_ALLOW_PROTOCOL"] = "none"
    for number, (key, value) in enumerate((config or {}).items()):
        environment |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    try:
        done = subprocess.run(
            [program, *_HARMLESS, *arguments],
            cwd=workspace,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_SECONDS,
            start_new_session=True,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout.decode(errors="replace")
