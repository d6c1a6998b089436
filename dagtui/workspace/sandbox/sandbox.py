"""The sandbox of one workspace: whether it works, and the policy for each step. Everything here may block."""

import os
import sys
import threading
from collections.abc import Mapping, Sequence
from hashlib import sha256
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from dagtui.settings.folders import Folders
from dagtui.temporary import clear_abandoned
from dagtui.workspace.paths import real_path, repository_of
from dagtui.workspace.sandbox.enclosure import Backend, Enclosure, Launch, SandboxUnavailable
from dagtui.workspace.sandbox.environment import prepare_cache
from dagtui.workspace.sandbox.policy import Policy
from dagtui.workspace.sandbox.programs import absolute, is_within, writable_folders
from dagtui.workspace.sandbox.repositories import TrackedFiles, git_folders
from dagtui.workspace.sandbox.survey import PathRules, Survey
from dagtui.workspace.sandbox.trial import working_backend
from dagtui.workspace.sandbox.view import View

# Each guarded path is a mount for each command, and bubblewrap takes at most 9,000 arguments.
MOST_GUARDED_PATHS = 1000


class Confinement(Struct, frozen=True):
    """The sandbox as one step has it. It must be closed when the step ends. `complaints` are for the user."""

    enclosure: Enclosure
    policy: Policy
    sockets: tuple[Path, ...]
    complaints: tuple[str, ...]

    def launch(
        self,
        arguments: Sequence[str],
        environment: Mapping[str, str],
        directory: Path,
        needed: Sequence[Path] = (),
        view: View | None = None,
    ) -> Launch:
        """Wrap a command. `needed` are temporary files of dagtui's that it has to read."""
        policy = replace(self.policy, needed=(*self.policy.needed, *map(real_path, needed)))
        policy = policy.in_view(view) if view else policy
        return self.enclosure.launch(policy, self.sockets, arguments, environment, directory)

    def close(self) -> None:
        self.enclosure.close()


class Sandbox:
    def __init__(self, workspace: Path, folders: Folders) -> None:
        self.workspace = real_path(workspace)
        own = (folders.config, folders.data, folders.cache, folders.config_file, folders.saved_file)
        self._own = tuple(dict.fromkeys(map(real_path, own)))
        self._scratch = real_path(folders.sandbox) / "tmp"
        # Each workspace has a cache of its own, so that one project's commands cannot alter another's builds.
        self._cache = self._scratch.with_name(sha256(os.fsencode(self.workspace)).hexdigest()[:16])
        self._lock = threading.Lock()
        self._backend: Backend | None = None
        self._tracked = TrackedFiles()
        self._survey: Survey | None = None

    def backend(self, writable: Sequence[str] = ()) -> Backend:
        """Give the means of confinement, or raise `SandboxUnavailable`. Only a success is remembered."""
        if real_path(Path.home()).is_relative_to(self.workspace):
            raise SandboxUnavailable(
                "The workspace holds your home folder, so a confined command could change all that is yours.",
                "Start dagtui in a project's folder.",
            )
        if self.workspace in self._own:
            raise SandboxUnavailable(
                "The workspace is dagtui's own folder.", "Start dagtui in a project's folder."
            )
        with self._lock:
            if self._backend is None:
                self._make_folders()
                clear_abandoned(self._scratch)
                self._backend = working_backend(self._scratch, writable_folders(self.workspace, writable))
            return self._backend

    def confine(self, rules: PathRules, enclosure: Enclosure | None = None) -> Confinement:
        """Set up the sandbox for a step. One whose rules have changed passes the `enclosure` that it has."""
        backend = self.backend(rules.writable)
        writable = writable_folders(self.workspace, rules.writable)
        self._make_folders()
        # The loopback starts first, and comes up while the folders are surveyed.
        used = enclosure or Enclosure(backend, self._scratch, self._cache)
        try:
            confinement = self._confinement(used, rules, writable)
            used.wait_until_ready()
            return confinement
        except BaseException:
            if used is not enclosure:
                used.close()
            raise

    def unusable_writable(self, named: Sequence[str]) -> list[str]:
        """Say which paths of `tools.writable` commands will not be able to write, and why."""
        if not named:
            return []
        writable, complaints = writable_folders(self.workspace, named), []
        for written in named:
            path = real_path(absolute(written, self.workspace))
            if not is_within(path, writable):
                why = f"it leads through a link that a command could change. Name {path} instead"
            elif not (os.path.lexists(path) or is_within(path.parent, writable)):
                why = "it does not exist. Create it"
            else:
                continue
            complaints.append(f"Commands cannot write {written} of tools.writable, because {why}.")
        return complaints

    def _confinement(self, enclosure: Enclosure, rules: PathRules, writable: Sequence[Path]) -> Confinement:
        with self._lock:
            if self._survey is None or self._survey.rules != rules:
                self._survey = Survey(self.workspace, rules, self._tracked)
            guarded = self._survey.guarded(writable, skipped=self._own)
        # dagtui imports from its own environment while it runs, and that may be the project's `.venv`.
        own_code = [path for path in [real_path(Path(sys.prefix))] if is_within(path.parent, writable)]
        policy = Policy(
            enclosure.temporary,
            writable=(*filter(os.path.exists, writable), self._cache),
            read_only=(*guarded.read_only, *own_code),
            hidden=(*guarded.hidden, *self._own),
            needed=self._needed(),
            pass_env=rules.pass_env,
        )
        if (count := len(policy.layers())) > MOST_GUARDED_PATHS:
            raise SandboxUnavailable(
                f"{count:,} paths are secret or denied, and at most {MOST_GUARDED_PATHS:,} can be guarded.",
                "Deny the folders that hold them, in place of each file.",
            )
        return Confinement(enclosure, policy, guarded.sockets, tuple(self.unusable_writable(rules.writable)))

    def _needed(self) -> tuple[Path, ...]:
        """Give what commands rely on wherever it lies: the home folder, the programs and the repository."""
        repository = repository_of(self.workspace)
        programs = [Path(folder) for folder in os.get_exec_path() if folder.startswith(("/tmp/", "/run/"))]
        return (real_path(Path.home()), *programs, *(git_folders(repository / ".git") if repository else ()))

    def _make_folders(self) -> None:
        try:
            self._scratch.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._scratch.mkdir(parents=True, exist_ok=True)
            prepare_cache(self._cache)
        except OSError as error:
            cause = f"Cannot make {error.filename}: {error.strerror}."
            raise SandboxUnavailable(cause, "Check its permissions and the disk's free space.") from error
