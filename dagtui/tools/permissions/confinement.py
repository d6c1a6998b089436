"""Whether a step's commands run in the sandbox, and which paths the permissions keep from them there."""

import asyncio
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from dagtui.settings.schema import Permissions, ToolSettings
from dagtui.threads import abandonable, to_the_end
from dagtui.tools.permissions.approvals import Approvals
from dagtui.tools.permissions.guards import guards_by_name
from dagtui.tools.permissions.policy import Access, Permission, Policy
from dagtui.tools.permissions.spellings import spellings
from dagtui.workspace.sandbox.enclosure import SandboxUnavailable
from dagtui.workspace.sandbox.sandbox import Confinement, Sandbox

NOTICE = (
    "Commands run in a sandbox: they write only in the workspace and $TMPDIR, cannot change .git, and have "
    "no network but a localhost that is their step's own. To install or commit, call run_command with "
    "unconfined: true, which asks the user."
)
_FILE_TOOLS = ("read_file", "write_file", "edit_file")


class SandboxRules(Struct, frozen=True, dict=True):
    """Implements `PathRules`, by judging a path as the file tools would."""

    root: Path
    writable: tuple[str, ...]
    deny: tuple[str, ...]
    pass_env: tuple[str, ...] = ()

    @cached_property
    def denied_globs(self) -> tuple[str, ...]:
        return self._policy.denied_globs(_FILE_TOOLS)

    def is_secret(self, path: str) -> bool:
        return bool(guards_by_name(path, writing=False))

    def denies_reading(self, path: str) -> bool:
        return self._denies("read_file", Access.READ, path)

    def denies_writing(self, path: str) -> bool:
        return self._denies("write_file", Access.WRITE, path)

    @cached_property
    def _policy(self) -> Policy:
        return Policy(Permissions.SANDBOX, deny=self.deny)

    def _denies(self, tool: str, access: Access, path: str) -> bool:
        return self._policy.denial(Permission(tool, access, tool, spellings(path, self.root))) is not None


async def sandbox_fault(sandbox: Sandbox, settings: ToolSettings) -> SandboxUnavailable | None:
    """Try the sandbox, and say why it cannot be used."""
    try:
        await abandonable(lambda: sandbox.backend(settings.writable))
    except SandboxUnavailable as fault:
        return fault
    return None


def warning_of(fault: SandboxUnavailable) -> tuple[str, str]:
    return (
        "SANDBOX_UNAVAILABLE",
        f"Commands will ask, because they cannot be confined. {fault.cause} {fault.cure}",
    )


class StepSandbox:
    """The sandbox of one attempt. It is set up for the attempt's first confined command, and never before.

    `warn` takes a warning's code and message, and may be given the same ones again.
    """

    def __init__(self, sandbox: Sandbox, approvals: Approvals, warn: Callable[[str, str], None]) -> None:
        self._sandbox = sandbox
        self._approvals = approvals
        self._warn = warn
        self._setting_up = asyncio.Lock()
        self._rules: SandboxRules | None = None
        self._confinement: Confinement | None = None

    async def works(self) -> bool:
        return await sandbox_fault(self._sandbox, self._approvals.settings) is None

    async def confinement(self) -> Confinement:
        """Give the attempt's confinement under the present rules, or raise `SandboxUnavailable`."""
        settings = self._approvals.settings
        rules = SandboxRules(self._sandbox.workspace, settings.writable, settings.deny, settings.pass_env)

        def keep(confinement: Confinement) -> None:
            self._rules, self._confinement = rules, confinement
            for complaint in confinement.complaints:
                self._warn("NOT_WRITABLE", complaint)

        async with self._setting_up:
            if self._confinement and self._rules == rules:
                return self._confinement
            enclosure = self._confinement.enclosure if self._confinement else None
            try:
                return await to_the_end(lambda: self._sandbox.confine(rules, enclosure), keep)
            except SandboxUnavailable as fault:
                self._warn(*warning_of(fault))
                raise

    async def aclose(self) -> None:
        if self._confinement:
            await to_the_end(self._confinement.close)
