"""Confinement on Linux: a policy as bubblewrap's arguments. Everything here may block."""

import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import ClassVar

from msgspec import Struct

from dagtui.workspace.paths import real_path
from dagtui.workspace.sandbox.policy import Access, Layer, Policy, fixed_folders

TEMPORARY = Path("/tmp")
_RUNTIME = Path("/run")
# This is the first process of a command's namespace, so all the others end when it does, daemons included.
# Those that outlive the command get a moment to finish their output, and then one to tidy up.
_FIRST_PROCESS = """
exec 3>&2 2>/dev/null
(exec "$@" 2>&3 3>&-)
status=$?
others() { [ $$ = 1 ] && kill -s "$1" -- -1; }
if others 0 && sleep 0.2 && others TERM; then true >"$0"; sleep 0.1; fi
exit $status
"""


class Bubblewrap(Struct, frozen=True):
    """The paths of the two programs. `nsenter` lets each command of a step join the step's loopback."""

    name: ClassVar[str] = "bubblewrap"
    bwrap: str
    nsenter: str

    def with_new_loopback(self, arguments: Sequence[str]) -> list[str]:
        """Give the arguments that run a program in a new network namespace, which has only a loopback."""
        # With --dev, bubblewrap nests a second user namespace, from which the network could not be joined.
        return [self.bwrap, "--unshare-net", "--dev-bind", "/", "/", "--", *arguments]

    def confined(
        self,
        policy: Policy,
        arguments: Sequence[str],
        *,
        directory: Path,
        variables: dict[str, str],
        loopback_holder: int,
        left_running: str,
    ) -> list[str]:
        """Give the arguments that run a program under `policy`, in the network of `loopback_holder`.

        `variables` are set only inside. If processes outlive the program, a file named `left_running` appears
        in the temporary folder.
        """
        # Root needs no user namespace, and bubblewrap makes none for it.
        as_user = ["--user", "--preserve-credentials"] if os.getuid() else []
        return [
            *(self.nsenter, f"--target={loopback_holder}", "--net", *as_user, "--"),
            *(self.bwrap, "--unshare-pid", "--as-pid-1", "--unshare-ipc", "--cap-drop", "ALL"),
            *mounts(policy),
            *(word for name, value in variables.items() for word in ("--setenv", name, value)),
            *("--chdir", str(directory), "--"),
            *("/bin/sh", "-c", _FIRST_PROCESS, str(TEMPORARY / left_running), *arguments),
        ]


def mounts(policy: Policy) -> list[str]:
    """Give the arguments that build the file system that a command sees."""
    replaced = (Layer(TEMPORARY, Access.NONE), Layer(_RUNTIME, Access.NONE))
    shown = (Layer(path, Access.READ) for path in _needed_from_replaced_folders(policy))
    layers = policy.layers(beneath=(*replaced, *shown))
    fixed = fixed_folders(layers)
    arguments = ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
    # Root needs no capability to change the kernel's settings in /proc/sys. It only has to own the files.
    sealed = [] if os.getuid() else ["/proc"]
    for layer in layers:
        path, source = str(layer.path), policy.source(layer.path)
        match layer.access:
            case Access.WRITE:
                arguments += _writable(
                    source, layer.path, [folder for folder in fixed if folder.is_relative_to(layer.path)]
                )
            case Access.READ:
                arguments += ["--ro-bind", str(source), path]
            case Access.NONE if layer.path == TEMPORARY:
                arguments += ["--bind", str(policy.temporary), path]
            case Access.NONE if source.is_dir():
                arguments += ["--tmpfs", path]
                sealed.append(path)
            case Access.NONE:
                # Devices do not work on this mount, so opening the file or connecting to it is refused.
                arguments += ["--ro-bind", "/dev/null", path]
    return [*arguments, *(word for path in sealed for word in ("--remount-ro", path))]


def listening_sockets(found: Sequence[Path]) -> list[Path]:
    """Give the machine's Unix sockets. A read-only mount does not stop a connection to one.

    The kernel lists each by the name that it was bound with. Where that is relative, it is looked up among
    the sockets that were `found` in the workspace and at home.
    """
    rows = (line.split(maxsplit=7) for line in Path("/proc/net/unix").read_bytes().split(b"\n")[1:])
    names = {os.fsdecode(row[7]) for row in rows if len(row) == 8 and not row[7].startswith(b"@")}
    relative = {Path(name).name for name in names if not name.startswith("/")}
    paths = {real_path(Path(name)) for name in names if name.startswith("/")}
    return list(filter(_is_socket, paths.union(path for path in found if path.name in relative)))


def _writable(source: Path, path: Path, fixed: list[Path]) -> list[str]:
    """Linux refuses to rename a mount point, even one that a later mount covers.

    So each `fixed` folder is made one, and is then covered. Left uncovered, it would be a file system of its
    own, and no file could be renamed into it or out of it.
    """
    bind = ["--bind", str(source), str(path)]
    return [*bind, *(word for folder in fixed for word in ("--tmpfs", str(folder))), *bind] if fixed else bind


def _needed_from_replaced_folders(policy: Policy) -> Iterator[Path]:
    """A project under /tmp keeps its whole folder there, which may hold its repository or its tools."""
    for path in (*policy.writable, *policy.needed):
        if TEMPORARY in path.parents:
            yield Path(*path.parts[:3])
        elif _RUNTIME in path.parents:
            yield path


def _is_socket(path: Path) -> bool:
    with suppress(OSError):
        return stat.S_ISSOCK(path.lstat().st_mode)
    return False
