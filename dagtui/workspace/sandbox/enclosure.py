"""What the confined commands of one step share: a policy, a temporary folder and a loopback.

Everything here may block.
"""

import os
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from itertools import count
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from dagtui.errors import DagtuiError
from dagtui.temporary import temporary_folder
from dagtui.workspace.sandbox import bubblewrap
from dagtui.workspace.sandbox.bubblewrap import Bubblewrap
from dagtui.workspace.sandbox.environment import confined_environment
from dagtui.workspace.sandbox.policy import Policy
from dagtui.workspace.sandbox.seatbelt import Seatbelt

Backend = Bubblewrap | Seatbelt

# The holder says its process id, and lives until its standard input closes, as it does however dagtui dies.
# The shell around it then removes the temporary folder, parts of which a command may have made read-only.
# `command -p` takes the system's own programs, whatever the user's PATH holds.
_HOLDER = ("/bin/sh", "-c", "echo $$; read -r _")
_THEN_REMOVE = '"$@"; command -p rm -rf "$0" || { command -p chmod -R u+rwX "$0"; command -p rm -rf "$0"; }'


class SandboxUnavailable(DagtuiError):
    """Commands cannot be confined here."""


class Launch(Struct, frozen=True):
    """How to start one confined command. The file `left_running` appears if processes outlived it."""

    arguments: list[str]
    environment: dict[str, str]
    left_running: Path


class Enclosure:
    """Makes its temporary folder in `scratch`, and keeps it and the loopback until `close`."""

    def __init__(self, backend: Backend, scratch: Path, cache: Path) -> None:
        self._backend = backend
        self._cache = cache
        self._numbers = count(1)
        self._cleanup = ExitStack()
        self.temporary = self._cleanup.enter_context(temporary_folder(scratch))
        holder = backend.with_new_loopback(_HOLDER) if isinstance(backend, Bubblewrap) else _HOLDER
        self._keeper = subprocess.Popen(
            ["/bin/sh", "-c", _THEN_REMOVE, str(self.temporary), *holder],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            cwd="/",
            env={},
            start_new_session=True,
        )
        self._holder = 0

    def wait_until_ready(self) -> None:
        """Wait for the loopback to come up. This must come before the first `launch`."""
        if not self._holder:
            assert self._keeper.stdout
            said = self._keeper.stdout.readline().decode(errors="replace").strip()
            if not said.isdigit():
                raise SandboxUnavailable(said or "The sandbox did not start.")
            self._holder = int(said)

    def launch(
        self,
        policy: Policy,
        sockets: Sequence[Path],
        arguments: Sequence[str],
        environment: Mapping[str, str],
        directory: Path,
    ) -> Launch:
        """Wrap a command. `sockets` are those that a survey found."""
        if self._keeper.poll() is not None:  # The holder's id may by now be that of a process with a network.
            raise DagtuiError("The process that held this step's sandbox was ended.", "Run the step again.")
        left_running = self.temporary / f".left-running-{next(self._numbers)}"
        # bubblewrap would create a guarded path that has since been removed, and would follow a new link.
        policy = replace(
            policy,
            read_only=_still_there(policy.read_only, policy),
            hidden=_still_there(policy.hidden, policy),
            needed=_still_there(policy.needed, policy),
        )
        if isinstance(self._backend, Seatbelt):
            environment = confined_environment(environment, self.temporary, self._cache, policy.pass_env)
            return Launch(self._backend.confined(policy, arguments), environment, left_running)
        environment = confined_environment(environment, bubblewrap.TEMPORARY, self._cache, policy.pass_env)
        # These may name libraries in the workspace, which the programs that set up the sandbox must not load.
        only_inside = {name: environment.pop(name) for name in list(environment) if name.startswith("LD_")}
        confined = self._backend.confined(
            replace(policy, hidden=(*policy.hidden, *bubblewrap.listening_sockets(sockets))),
            arguments,
            directory=directory,
            variables=only_inside,
            loopback_holder=self._holder,
            left_running=left_running.name,
        )
        return Launch(confined, environment, left_running)

    def close(self) -> None:
        with self._cleanup, self._keeper:  # Leaving closes the keeper's standard input, and waits for it.
            pass


def _still_there(paths: Sequence[Path], policy: Policy) -> tuple[Path, ...]:
    sources = ((path, str(policy.source(path))) for path in paths)
    return tuple(
        path for path, source in sources if os.path.lexists(source) and os.path.realpath(source) == source
    )
