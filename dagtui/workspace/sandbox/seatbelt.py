"""Confinement on macOS: a policy as a Seatbelt profile, for `sandbox-exec`."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from msgspec import Struct
from msgspec.structs import replace

from dagtui.workspace.sandbox.policy import Access, Policy, fixed_folders

_FIXED_RULES = Path(__file__).with_name("seatbelt.sbpl")
# A hidden path keeps its metadata, because a program checks each folder on the way to one that is not hidden.
_RULES = {
    Access.WRITE: "(allow file-read-data file-read-xattr file-write* (subpath {path}))",
    Access.READ: (
        "(allow file-read-data file-read-xattr (subpath {path}))\n(deny file-write* (subpath {path}))"
    ),
    Access.NONE: "(deny file-read-data file-read-xattr file-write* (subpath {path}))",
}


class Seatbelt(Struct, frozen=True):
    name: ClassVar[str] = "Seatbelt"
    program: str = "/usr/bin/sandbox-exec"

    def confined(self, policy: Policy, arguments: Sequence[str]) -> list[str]:
        """Give the arguments that run a program under `policy`. Blocks.

        Paths are passed as parameters, so that no file's name can be read as a rule.
        """
        layers = replace(policy, writable=(*policy.writable, policy.temporary)).layers()
        writable = [layer.path for layer in layers if layer.access is Access.WRITE]
        rules = [(_RULES[layer.access], layer.path) for layer in layers]
        rules += [
            ("(deny file-write-unlink (literal {path}))", path)
            for path in (*fixed_folders(layers), *writable)
        ]
        lines = [rule.format(path=f'(param "PATH_{number}")') for number, (rule, _) in enumerate(rules)]
        return [
            *(self.program, "-p", _FIXED_RULES.read_text() + "\n".join(lines)),
            f"-DTEMPORARY={policy.temporary}",
            *(f"-DPATH_{number}={path}" for number, (_, path) in enumerate(rules)),
            *("--", *arguments),
        ]
