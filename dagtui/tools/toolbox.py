"""Puts the tools together: for a folder, for each run in it, and for each attempt at a step."""

from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from dagtui.commands import Approve
from dagtui.events import Listener, Warned
from dagtui.settings.folders import Folders
from dagtui.settings.saved import allow_always
from dagtui.settings.schema import Permissions, Settings, ToolSettings
from dagtui.threads import to_the_end
from dagtui.tools.catalog import ToolCatalog
from dagtui.tools.context import Attempt
from dagtui.tools.dispatcher import Dispatcher
from dagtui.tools.mcp.servers import McpServers
from dagtui.tools.permissions.approvals import Approvals
from dagtui.tools.permissions.confinement import NOTICE, StepSandbox, sandbox_fault, warning_of
from dagtui.tools.permissions.guards import guards_by_name
from dagtui.tools.permissions.paths import PathResolver
from dagtui.tools.permissions.policy import Access, Permission, Verdict, exact_rule
from dagtui.tools.permissions.spellings import spellings
from dagtui.tools.protocol import RunTools, StepScope, StepTools, Tool, ToolSpec
from dagtui.tools.shell.variables import command_variables
from dagtui.workspace.backups import Backups
from dagtui.workspace.copies.landing import Landings
from dagtui.workspace.copies.private_copy import PrivateCopy
from dagtui.workspace.copies.run_copies import Mounting, RunCopies
from dagtui.workspace.protocol import Workspace
from dagtui.workspace.real_folder import RealFolder
from dagtui.workspace.sandbox.programs import distrust
from dagtui.workspace.sandbox.sandbox import Sandbox
from dagtui.workspace.snapshots.recorder import Recorder
from dagtui.workspace.snapshots.repository import Repository
from dagtui.workspace.snapshots.watch import Watch


class Toolbox:
    """Implements `Tools`. Unless it is `interactive`, a call that would have to ask the user is refused."""

    def __init__(self, workspace: Path, folders: Folders, settings: Settings, *, interactive: bool) -> None:
        self.root = workspace.resolve()
        self.folders = folders
        self.settings = settings
        self.servers = McpServers(settings, self.root, folders.log_file)
        self.sandbox = Sandbox(self.root, folders)
        self.mounting = Mounting(self.root)
        self._save = partial(allow_always, folders, workspace)
        self.interactive = interactive
        self._always: list[str] = []
        self._by_conversation: dict[str, list[str]] = {}
        distrust(self.root, settings.tools.writable)

    def for_run(self, conversation: str, settings: ToolSettings, emit: Listener) -> RunTools:
        approvals = Approvals(
            settings,
            emit,
            interactive=self.interactive,
            always=self._always,
            save=self._save,
            for_conversation=self._by_conversation.setdefault(conversation, []),
        )
        repository = Repository(self.folders, self.root)
        watch = Watch.of(self.folders, repository, conversation)
        may_show = partial(_may_read_unasked, approvals, self.root)
        recorder = Recorder(watch, emit, may_show, enabled=settings.snapshots)
        landings = Landings(repository, conversation, recorder.describer)
        copies = RunCopies(self.folders, landings, self.mounting, emit)
        return _RunToolbox(
            self, approvals, Backups(self.folders.backups(conversation)), recorder, copies, emit
        )

    def configure(self, settings: Settings) -> None:
        self.settings = settings
        self.servers.settings = settings
        distrust(self.root, settings.tools.writable)

    async def warm_up(self) -> None:
        if (repository := Repository(self.folders, self.root)).needs_mending:
            await to_the_end(repository.mend)
        if self.settings.tools.permissions is not Permissions.READ_ONLY:
            self.servers.start()

    async def aclose(self) -> None:
        await self.servers.aclose()


class _RunToolbox:
    """Implements `RunTools`."""

    def __init__(
        self,
        toolbox: Toolbox,
        approvals: Approvals,
        backups: Backups,
        recorder: Recorder,
        copies: RunCopies,
        emit: Listener,
    ) -> None:
        self._toolbox = toolbox
        self._approvals = approvals
        self._backups = backups
        self._recorder = recorder
        self._copies = copies
        self.land_held, self.report_landing = copies.land_held, copies.report_landing
        self._emit = emit
        self._catalog = ToolCatalog(toolbox.servers, approvals, emit)
        self._warned: set[str] = set()
        self._spec = lru_cache(maxsize=256)(_spec_of)  # Every step asks for the same ones.
        self._variables: tuple[Settings, Mapping[str, str]] | None = None

    @property
    def interactive(self) -> bool:
        return self._toolbox.interactive

    def start_servers(self) -> None:
        self._catalog.start_servers()

    async def specs(
        self, patterns: Sequence[str] | None = None, *, profile: str = "small"
    ) -> tuple[ToolSpec, ...]:
        confines = self._approvals.settings.confines
        return tuple(
            self._spec(tool, profile, confines) for tool in await self._catalog.offered(patterns, profile)
        )

    async def sandbox_notice(self) -> str:
        if not (settings := self._approvals.settings).confines:
            return ""
        if fault := await sandbox_fault(self._toolbox.sandbox, settings):
            self._warn_once(*warning_of(fault))
        return "" if fault else NOTICE

    async def can_isolate(self) -> bool:
        return self._approvals.settings.snapshots and await self._copies.can_mount()

    def for_step(
        self, scope: StepScope, own_tools: Sequence[Tool[Any]] = (), patterns: Sequence[str] | None = None
    ) -> StepTools:
        workspace = self._workspace_for(scope)
        paths = PathResolver(workspace, self._toolbox.folders, scope.readable)
        sandbox = StepSandbox(self._toolbox.sandbox, self._approvals, self._warn_once)
        attempt = Attempt(scope, workspace, paths, self._approvals, self._emit, sandbox)
        return Dispatcher(attempt, self._catalog, own_tools, patterns)

    def answer(self, approve: Approve) -> None:
        self._approvals.answer(approve)

    def permit(self, settings: ToolSettings) -> None:
        self._approvals.permit(settings)

    async def prepare(self) -> None:
        await self._recorder.mend()

    async def end_round(self) -> None:
        try:
            await self._recorder.finish()
        finally:
            await self._copies.end_round()

    def _environment(self) -> Mapping[str, str]:
        """Sifting the variables takes as long as the rest of a cached step, so a run does it once."""
        if self._variables is None or self._variables[0] is not self._toolbox.settings:
            self._variables = (self._toolbox.settings, command_variables(self._toolbox.settings))
        return self._variables[1]

    def _warn_once(self, code: str, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            self._emit(Warned(code, message))

    def _workspace_for(self, scope: StepScope) -> Workspace:
        """Choose what an attempt works in. This is the only place that names a kind of workspace."""
        real = RealFolder(
            root=self._toolbox.root,
            round=scope.round,
            step=scope.step,
            backups=self._backups,
            environment=self._environment(),
            emit=self._emit,
            recorder=self._recorder,
        )
        if (wanted := scope.copy) is None:
            return real
        self._copies.configure(wanted.shared, wanted.slots)
        return PrivateCopy(real, self._copies, wanted.held, required=wanted.required)


def _spec_of(tool: Tool[Any], profile: str, confined: bool) -> ToolSpec:
    return tool.spec_in_sandbox(profile) if confined else tool.spec(profile)


def _may_read_unasked(approvals: Approvals, root: Path, name: str) -> bool:
    """A command's diff goes to the model, so it must not show a file that `read_file` would keep back."""
    subjects = spellings(str(root / name), root)
    guards = frozenset(guards_by_name(name, writing=False))
    permission = Permission("read_file", Access.READ, exact_rule("read_file", name), subjects, guards=guards)
    return approvals.policy.judge(permission) is Verdict.YES
