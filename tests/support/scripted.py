"""A scripted model behind the engine's `Models` protocol, and a real session around it.

A script maps a call's purpose (`plan`, `step:a`, `step:*`, `analysis`, `answer`, `compact`) to a reply, or
to a list of replies that are given in turn, the last for ever. A reply is text, a dict (sent as JSON), a
`tool(...)` call, a tuple of calls, an exception, a `Gate`, or a function of the request that gives one.
"""

import asyncio
import itertools
import json
import re
from collections import Counter

import msgspec

from dagtui.events import Usage
from dagtui.history.store import History
from dagtui.messages import Message, ToolCall
from dagtui.models.protocol import ModelInfo, NoModel
from dagtui.plan.model import Plan, Step
from dagtui.session.session import Session
from dagtui.session.settings_sources import SettingsSources
from dagtui.settings.folders import Folders
from dagtui.settings.layer import from_keys, to_settings
from dagtui.tools.toolbox import Toolbox

_call_ids = itertools.count(1)


def tool(name, **arguments):
    return ToolCall(f"call{next(_call_ids)}", name, arguments)


def step(id, *dependencies, **fields):
    return {"id": id, "task": f"Do {id}", "dependencies": list(dependencies), **fields}


def plan(*steps, **fields):
    return {"steps": list(steps), **fields}


def written(*steps, goal=None):
    """Give a plan as a file would hold it."""
    return Plan(steps=msgspec.convert(steps, tuple[Step, ...]), goal=goal)


def command(id, run, *dependencies, **fields):
    return {"id": id, "run": run, "dependencies": list(dependencies), **fields}


def verdict(achieved=True, confidence=0.9, reasoning="The results cover the goal.", final_answer="In short."):
    return {
        "reasoning": reasoning,
        "achieved": achieved,
        "confidence": confidence,
        "final_answer": final_answer,
    }


def prompt_of(request):
    return "\n".join(message.text for message in request.messages)


class Gate:
    """Streams `first`, then holds its `reply` until `open()`. `reached` and `dropped` are events."""

    def __init__(self, reply="Done.", first=""):
        self.reply, self.first = reply, first
        self.reached, self.dropped, self._opened = asyncio.Event(), asyncio.Event(), asyncio.Event()

    def open(self):
        self._opened.set()

    async def passed(self, watcher):
        if self.first:
            watcher.text(self.first)
        self.reached.set()
        try:
            await self._opened.wait()
        except asyncio.CancelledError:
            self.dropped.set()
            raise
        return self.reply


class ScriptedModels:
    """With `configured=False` there is no model at all."""

    def __init__(self, script=None, *, window=128_000, usage=None, configured=True, profile="small"):
        defaults = {"step:*": lambda request: f"Result of {request.call[5:]}.", "analysis": verdict()}
        self.script = defaults | {"answer": "The answer.", "compact": "A summary."} | (script or {})
        self.window, self.configured, self.profile = window, configured, profile
        self.usage = usage or Usage(400, 60, 0.002)
        self.requests = []
        self._turns = Counter()

    def calls(self, purpose):
        return [request for request in self.requests if request.call == purpose]

    def found(self):
        return {}

    async def require(self, role):
        if not self.configured:
            raise NoModel("No model is set.", "Name one with --model.")

    async def describe(self, role):
        await self.require(role)
        return ModelInfo(f"{role}-model", self.window, profile=self.profile, sees_images=True)

    async def complete(self, request, watcher):
        self.requests.append(request)
        reply = self.script[
            request.call if request.call in self.script else request.call.split(":")[0] + ":*"
        ]
        if isinstance(reply, list):
            reply = reply[min(self._turns[request.call], len(reply) - 1)]
        self._turns[request.call] += 1
        await asyncio.sleep(0)
        streamed = ""
        while callable(reply) or isinstance(reply, Gate):
            if isinstance(reply, Gate):
                streamed += reply.first
            reply = await reply.passed(watcher) if isinstance(reply, Gate) else reply(request)
        if isinstance(reply, Exception):
            raise reply
        if isinstance(reply, Message):
            message = reply
        elif isinstance(reply, ToolCall | tuple):
            message = Message.of("assistant", streamed, *(reply if isinstance(reply, tuple) else (reply,)))
        else:
            text = reply if isinstance(reply, str) else json.dumps(reply, ensure_ascii=False)
            for piece in re.findall(r"(?s).{1,200}", text):
                watcher.text(piece)
            message = Message.of("assistant", streamed + text)
        watcher.spent(f"{request.role}-model", self.usage)
        return message


def make_session(
    workspace, models, *, home, settings=None, interactive=True, stored=True, **session_options
) -> Session:
    """Give a session with real tools and history. `settings` are by dotted key; `events` collects all."""
    folders = Folders.at(home)
    loaded = to_settings(from_keys(settings or {}, "test"))
    session = Session(
        workspace=workspace,
        settings=loaded,
        make_models=lambda: models,
        make_tools=lambda: Toolbox(workspace, folders, loaded, interactive=interactive),
        sources=SettingsSources(workspace, folders),
        history=History(folders) if stored else None,
        **session_options,
    )
    session.events = []
    session.listen(session.events.append)
    return session


async def until(session, happened):
    """Wait until `happened()` is true, looking after each event."""
    heard = asyncio.Event()
    session.listen(lambda _: heard.set())
    async with asyncio.timeout(30):
        while not happened():
            await heard.wait()
            heard.clear()
