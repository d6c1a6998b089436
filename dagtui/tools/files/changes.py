"""What `write_file` and `edit_file` share: asking with a diff, and making the change."""

from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from dagtui.errors import DagtuiError
from dagtui.threads import abandonable
from dagtui.tools.context import ToolContext
from dagtui.tools.files.seen_files import SeenFiles
from dagtui.tools.permissions.paths import ResolvedPath
from dagtui.tools.permissions.policy import PermissionRequest
from dagtui.workspace.diffs import diff
from dagtui.workspace.files import editable_contents
from dagtui.workspace.protocol import Revision


class TextChange(Struct, frozen=True):
    """A change that a call wants to make to a text file.

    `is_exact` is asked when the file stays as it was: did the call ask for those very bytes?
    """

    context: ToolContext
    file: ResolvedPath
    revise: Revision
    is_exact: Callable[[], bool] = lambda: True

    async def request(self, action: str) -> PermissionRequest:
        """Give the permission request, with the diff if the user is going to be asked."""
        permission = self.file.permission
        request = PermissionRequest(self.context.tool, action, self.file.name, (permission,))
        if not self.context.attempt.approvals.unmet([permission]):
            return request
        try:
            return replace(request, diff=await abandonable(self._preview))
        except (DagtuiError, OSError):
            if permission.guards:  # The error could reveal what a guarded file holds, so ask first.
                await self.context.authorize(request)
            raise

    async def apply(self) -> str:
        """Make the change, and say what it did."""
        change = await self.context.workspace.change_file(self.file.path, self.revise)
        if change is None:
            return self._why_unchanged()
        self.context.attempt.state(SeenFiles).record_change(self.file.path, change)
        verb = "Changed" if change.before else "Created"
        return f"{verb} {self.file.name} (+{change.added} -{change.removed} lines)."

    def _why_unchanged(self) -> str:
        if self.is_exact():
            return f"{self.file.name} already holds exactly that."
        return (
            f"{self.file.name} is unchanged: it has that text, and its line ends (CRLF or LF), byte order "
            "mark and encoding are always kept. To change them, run a command, such as "
            "`perl -pi -e 's/\\r\\n/\\n/' FILE` for LF."
        )

    def _preview(self) -> str:
        before = editable_contents(self.context.workspace.on_disk(self.file.path), self.file.name)
        return diff(self.file.name, before, self.revise(before)).text
