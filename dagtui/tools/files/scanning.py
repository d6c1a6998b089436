"""What `list_files` and `search_files` share: where a scan starts, and what its result may show."""

import os
from collections.abc import Iterable

from msgspec import Struct

from dagtui.errors import DagtuiError
from dagtui.threads import abandonable
from dagtui.tools.context import ToolContext
from dagtui.tools.permissions.paths import ResolvedPath
from dagtui.tools.permissions.policy import Access, Permission
from dagtui.tools.permissions.spellings import spellings
from dagtui.workspace.listing.scan import Scan


class ScanTarget(Struct, frozen=True):
    """The folder or the single file that a call lists or searches."""

    context: ToolContext
    start: ResolvedPath
    is_folder: bool

    @classmethod
    async def open(cls, context: ToolContext, path: str) -> "ScanTarget":
        start = await context.resolve(path, Access.READ)

        def is_folder() -> bool:
            on_disk = context.workspace.on_disk(start.path)
            if not on_disk.exists():
                raise context.attempt.paths.not_found(start)
            if not (on_disk.is_dir() or on_disk.is_file()):
                raise DagtuiError(f"{start.name} is neither a folder nor a regular file.")
            return on_disk.is_dir()

        return cls(context, start, await abandonable(is_folder))

    @property
    def prefix(self) -> str:
        """What turns a path from the scanned folder into one from the workspace."""
        return "" if self.start.name == "." else self.start.name.rstrip("/") + "/"

    def scan(self, names: tuple[str, ...]) -> Scan:
        workspace = self.context.workspace
        path, top = workspace.on_disk(self.start.path), workspace.on_disk(workspace.root)
        return Scan(path, top, names) if self.is_folder else Scan(path.parent, top, names, file=path.name)

    def is_denied(self, name: str) -> bool:
        """Say whether a deny rule keeps a file that the scan found from this tool."""
        approvals, tool = self.context.attempt.approvals, self.context.tool
        if not approvals.settings.deny:
            return False
        root = self.context.workspace.root
        path = os.path.join(root, name)  # noqa: PTH118 (it is many times faster)
        permission = Permission(tool, Access.READ, tool, spellings(path, root))
        return approvals.policy.denial(permission) is not None

    def fitted(self, lines: Iterable[str], note: str, *, more: bool) -> str:
        """Join the lines that fit in a result. `note` follows if some are left out, or there are `more`."""
        kept, left_over = self.context.size_limit.lines(lines)
        return "\n".join([*kept, note] if more or left_over else kept)
