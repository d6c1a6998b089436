"""A real toolbox on a folder of its own, with the events that it gives out."""

import asyncio
import subprocess
from contextlib import nullcontext

from msgspec.structs import replace

from dagtui.commands import Approve
from dagtui.events import ApprovalAsked
from dagtui.settings.folders import Folders
from dagtui.settings.schema import Permissions, Settings, ToolSettings
from dagtui.tools.protocol import RESULT_LIMIT, StepScope
from dagtui.tools.toolbox import Toolbox
from dagtui.workspace.recorded_changes import ConversationStore, sources_among
from dagtui.workspace.snapshots.repository import Repository
from dagtui.workspace.undo import reverse_changes


class Workbench:
    def __init__(
        self,
        root,
        mode="auto",
        *,
        interactive=False,
        mcp=None,
        limit=RESULT_LIMIT,
        size=4 * RESULT_LIMIT,
        own_tools=(),
        patterns=None,
        profile="small",
        sees_images=False,
        readable=(),
        **tools,
    ):
        self.workspace = root / "workspace"
        self.workspace.mkdir(exist_ok=True)
        self.folders = Folders.at(root / "home")
        self.settings = Settings(tools=ToolSettings(permissions=Permissions(mode), **tools), mcp=mcp or {})
        self.toolbox = Toolbox(self.workspace, self.folders, self.settings, interactive=interactive)
        self.events = []
        self._scope_fields = (limit, size, profile, sees_images, readable)
        self._offer = (own_tools, patterns)
        self._news = asyncio.Event()
        self.new_run()

    def new_run(self, conversation="talk"):
        self.run = self.toolbox.for_run(conversation, self.settings.tools, self._hear)
        self._steps = {}

    def step(self, name):
        if name not in self._steps:
            scope = StepScope(1, name, nullcontext, *self._scope_fields)
            self._steps[name] = self.run.for_step(scope, *self._offer)
        return self._steps[name]

    async def end_steps(self):
        while self._steps:
            await self._steps.popitem()[1].aclose()

    async def call(self, tool, step="a", **arguments):
        self.step(step).begin_turn()
        return await self.step(step).call("call", tool, arguments)

    async def says(self, tool, **arguments):
        result = await self.call(tool, **arguments)
        assert not result.failed, result.output
        return result.output

    async def refuses(self, tool, **arguments):
        result = await self.call(tool, **arguments)
        assert result.failed, result.output
        return result.output

    async def asking(self, tool, **arguments):
        """Start a call, and give its task and its question."""
        asked = len(self.heard(ApprovalAsked))
        task = asyncio.create_task(self.call(tool, **arguments))
        await self.until(lambda: len(self.heard(ApprovalAsked)) > asked)
        return task, self.heard(ApprovalAsked)[-1]

    def answer(self, question, choice, reason=""):
        self.run.answer(Approve(question.id, choice, reason))

    async def until(self, condition):
        async with asyncio.timeout(20):
            while not condition():
                self._news.clear()
                await self._news.wait()

    def heard(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    def put(self, name, content=""):
        path = self.workspace / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def undo(self, step=None, **how):
        sources = [source for source in sources_among(self.events) if step in (None, source.step)]
        store = ConversationStore.of(self.folders, "talk", Repository(self.folders, self.workspace))
        return reverse_changes(store, sources, **how)

    def _hear(self, event):
        self.events.append(replace(event, seq=len(self.events) + 1))
        self._news.set()


def tree(folder):
    """Every file's bytes and mode, and every folder."""
    return {
        str(path.relative_to(folder)): (path.read_bytes() if path.is_file() else None, path.stat().st_mode)
        for path in folder.rglob("*")
    }


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return bool(state.strip()) and "Z" not in state
