"""Try the sandbox before relying on it. Many systems have bubblewrap and forbid what it needs. Blocks."""

import select
import socket
import subprocess
import sys
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from dagtui.errors import DagtuiError
from dagtui.temporary import temporary_folder
from dagtui.text import one_line
from dagtui.workspace.sandbox.bubblewrap import Bubblewrap
from dagtui.workspace.sandbox.enclosure import Backend, Enclosure, SandboxUnavailable
from dagtui.workspace.sandbox.policy import Policy
from dagtui.workspace.sandbox.programs import find_program, program_environment
from dagtui.workspace.sandbox.seatbelt import Seatbelt

_TIMEOUT = 20.0
_ATTEMPTS = 'echo >inside; echo >../outside; (echo >"/dev/tcp/127.0.0.1/$0"); echo >finished'
_PACKAGES = {"bwrap": "bubblewrap", "nsenter": "util-linux", "bash": "bash"}
_CURE_ON_LINUX = (
    "It needs the right to make namespaces. On Ubuntu 24.04 and later, give bwrap an AppArmor profile that "
    "allows userns. A container must be started with that right."
)
_CURE_ON_MACOS = "Seatbelt cannot start inside another sandbox. Start dagtui from an ordinary terminal."


def working_backend(scratch: Path, writable: Sequence[Path]) -> Backend:
    """Give this system's means of confinement, once it has been seen to refuse a write and a connection."""
    backend: Backend
    if sys.platform == "darwin":
        backend, cure = Seatbelt(), _CURE_ON_MACOS
    else:
        backend = Bubblewrap(_program("bwrap", writable), _program("nsenter", writable))
        cure = _CURE_ON_LINUX
    bash = _program("bash", writable)
    try:
        fault = _fault_in_trial(backend, bash, scratch, writable)
    except (DagtuiError, OSError, subprocess.TimeoutExpired) as error:
        fault = str(error)
    if fault:
        raise SandboxUnavailable(
            f"{backend.name} does not work here: {one_line(fault, 200).rstrip('.')}.", cure
        )
    return backend


def _program(name: str, writable: Sequence[Path]) -> str:
    if found := find_program(name, writable):
        return found
    package = _PACKAGES[name]
    raise SandboxUnavailable(
        f"{name} is not installed.", f"Install the package {package}, as with: sudo apt install {package}"
    )


def _fault_in_trial(backend: Backend, bash: str, scratch: Path, writable: Sequence[Path]) -> str | None:
    with (
        temporary_folder(scratch) as folder,
        socket.create_server(("127.0.0.1", 0)) as server,
        closing(Enclosure(backend, scratch, Path(folder))) as enclosure,
    ):
        workspace = Path(folder, "workspace")
        workspace.mkdir()
        enclosure.wait_until_ready()
        launch = enclosure.launch(
            Policy(enclosure.temporary, writable=(workspace,)),
            (),
            [bash, "-c", _ATTEMPTS, str(server.getsockname()[1])],
            {"PATH": program_environment(writable).get("PATH", "")},
            workspace,
        )
        done = subprocess.run(
            launch.arguments,
            cwd=workspace,
            env=launch.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_TIMEOUT,
            start_new_session=True,
        )
        if not ((workspace / "inside").exists() and (workspace / "finished").exists()):
            return done.stderr.decode(errors="replace").strip() or "a trial command did not run"
        if Path(folder, "outside").exists():
            return "a trial command wrote outside its folder"
        if select.select([server], [], [], 0)[0]:
            return "a trial command reached a server outside"
    return None
