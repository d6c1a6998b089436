"""Models, tools and a user that act at random, all from one seed."""

import asyncio
import json
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

from dagtui import commands as cmd
from dagtui.errors import DagtuiError
from dagtui.events import Choice, QuestionAsked, Usage
from dagtui.messages import Message
from dagtui.models.protocol import AccountError, ModelError, ModelInfo, NoModel
from dagtui.plan.model import Step
from dagtui.tools.permissions.approvals import Approvals
from dagtui.tools.permissions.policy import PermissionRequest
from dagtui.tools.protocol import ToolResult, ToolSpec
from tests.support.scripted import prompt_of, tool, verdict


class NoThreads(ThreadPoolExecutor):
    """Does at once what `asyncio.to_thread` hands it, so that a seed gives the same run every time."""

    def submit(self, work, *arguments):
        done = Future()
        try:
            done.set_result(work(*arguments))
        except Exception as error:
            done.set_exception(error)
        return done


async def ticks(rng, most):
    """Take some turns of the loop, and a few more to stop, as a stream or a process does."""
    try:
        for _ in range(rng.randint(0, most)):
            await asyncio.sleep(0)
    except asyncio.CancelledError:
        for _ in range(rng.randint(0, 3)):
            await asyncio.sleep(0)
        raise


def random_steps(rng, *, commands=0.0):
    """Ids and tasks come from a small stock, so that a re-plan restates steps and takes their ids."""
    ids = sorted(rng.sample(range(1, 12), rng.randint(1, 8)))
    steps = []
    for place, id in enumerate(map(str, ids)):
        after = [str(each) for each in ids[:place] if rng.random() < 0.3]
        work = (
            {"run": "true"} if rng.random() < commands else {"task": f"Do {id}{'!' * (rng.random() < 0.2)}"}
        )
        each = {"for_each": after[0]} if after and rng.random() < 0.25 else {}
        each |= {"check": "true"} if rng.random() < 0.2 else {}
        steps.append({"id": id, "dependencies": after, **work, **each})
    rng.shuffle(steps)
    return steps


def as_steps(steps):
    return tuple(Step(**step | {"dependencies": tuple(step["dependencies"])}) for step in steps)


def random_items(rng):
    return json.dumps(list("abcdefghijklmnopqrstuvwxyz"[: rng.choice([0, 1, 2, 2, 3, 3, 3, 3, 3, 4, 26])]))


class RandomModels:
    def __init__(self, rng, on_call, *, configured):
        self.rng, self.on_call, self.configured = rng, on_call, configured
        self.last_plan_request, self.profile = "", rng.choice(["small", "full", "full"])

    def found(self):
        return {}

    async def describe(self, role):
        await ticks(self.rng, 2)
        if not self.configured:
            raise NoModel("No model is set.")
        return ModelInfo(role, 32_000, profile=self.profile)

    require = describe

    async def complete(self, request, watcher):
        rng = self.rng
        self.on_call(request)
        if request.call == "plan":
            self.last_plan_request = prompt_of(request)
        await ticks(rng, 12)
        if (luck := rng.random()) < 0.003:
            raise AccountError("The account is empty.")
        if luck < (0.08 if request.call.startswith(("step", "answer")) else 0.01):
            raise ModelError("The server failed.")
        reply = self._reply(request.call)
        if isinstance(reply, str):
            if rng.random() < 0.1:
                watcher.text("Half a rep")
                watcher.retrying("The stream was cut", 0)
            watcher.text(reply)
            await ticks(rng, 3)
        watcher.spent(request.role, Usage(90, 10, 0.001))
        return (
            Message.of("assistant", reply) if isinstance(reply, str) else Message.of("assistant", "", *reply)
        )

    def _reply(self, call):
        rng, luck = self.rng, self.rng.random()
        if call == "plan" and luck < 0.04:
            return json.dumps({"steps": [], "answer": "Hello."})
        if call == "plan":
            return json.dumps({"steps": random_steps(rng), "discard": [str(rng.randint(1, 30))]})
        if call == "analysis":
            return json.dumps(verdict(luck < 0.6, rng.random()))
        if call.startswith("step") and luck > 0.88:
            return (
                tool("add_steps", steps=random_steps(rng)[:4])
                if luck > 0.93
                else tool("ask_user", question="?"),
            )
        if call.startswith("step") and luck < 0.25:
            names = rng.choices(["look", "act", "ask", "fail_step"], [5, 3, 2, 1], k=rng.randint(1, 2))
            return tuple(tool(name, reason=str(rng.random())) for name in names)
        return random_items(rng)


class RandomTools:
    """Tools that only take time, with the real queue of approvals and the engine's real tools."""

    interactive = True

    def __init__(self, rng, approvals=None, scope=None, own_tools=()):
        self.rng, self.approvals, self.scope = rng, approvals, scope
        self.own_tools = {each.name: each for each in own_tools}

    def for_run(self, conversation, settings, emit):
        return RandomTools(self.rng, Approvals(settings, emit, interactive=True, always=[], save=print))

    def for_step(self, scope, own_tools=(), patterns=None):
        return RandomTools(self.rng, self.approvals, scope, own_tools)

    async def specs(self, patterns=None, *, profile="small"):
        return tuple(ToolSpec(name, "", {}, read_only=name == "look") for name in ("look", "act", "ask"))

    async def can_isolate(self):
        return False

    async def prepare(self):
        pass

    async def end_round(self):
        await ticks(self.rng, 3)

    def answer(self, approve):
        self.approvals.answer(approve)

    async def confirm(self, tool, action, target, why="", sample=0):
        request = PermissionRequest(tool, action, target, why=why, sample=sample)
        return await self.approvals.confirm(self.scope, request)

    def begin_turn(self):
        pass

    async def is_confined(self, tool, arguments):
        return False

    def start_servers(self):
        pass

    async def sandbox_notice(self):
        return ""

    async def call(self, call, tool, arguments):
        if own := self.own_tools.get(tool):
            try:
                return await own.run(own.read_arguments(arguments, "full"), None)
            except DagtuiError as fault:
                return ToolResult(str(fault), failed=True)
        await (self.confirm(tool, "ask", "you") if tool == "ask" else ticks(self.rng, 6))
        return ToolResult("Done.")

    async def authorize_check(self, script):
        return ToolResult("Refused.", failed=self.rng.random() < 0.2)

    async def run_check(self, check):
        return await self.run_step("check", check.script, item=None, results={})

    async def run_step(self, call, command, **_):
        await ticks(self.rng, 12)
        failed = self.rng.random() < 0.1
        return ToolResult(random_items(self.rng), failed, int(failed))

    async def aclose(self):
        pass


class RandomUser:
    """`follow_ups` are those that the session took without refusing."""

    def __init__(self, rng):
        self.rng, self.follow_ups = rng, []

    def meddle(self, session):
        rng, step = self.rng, self.some_step(session.run)
        choices = {
            cmd.Steer(f"<follow-up {rng.random()}>"): 3,
            cmd.ReplanNow(): 2,
            cmd.AddCheck(f"check {rng.randint(1, 2)}"): 1,
            cmd.Cancel(): 1,
            cmd.Pause(rng.random() < 0.6): 3,
            cmd.StopStep(step): 4,
            cmd.MessageStep(step, "Mind this."): 2,
            self.retry(session.run): 6,
        }
        (command,) = rng.choices(list(choices), list(choices.values()))
        with suppress(DagtuiError):
            session.send(command)
            if isinstance(command, cmd.Steer):
                self.follow_ups.append(command.text)

    def retry(self, run):
        edit = self.rng.choice([{}, {}, {"task": "Do it better"}, {"model": "fast"}])
        return cmd.RetryStep(self.some_step(run), **edit)

    def some_step(self, run):
        return (
            self.rng.choice([step.id for step in run.last_round.all_steps()] or ["1"])
            if run.last_round
            else "1"
        )

    def let_it_go_on(self, session):
        """Do what the run waits for the user to do."""
        run = session.run
        with suppress(DagtuiError):
            if run.paused:
                session.send(cmd.Pause(False))
            elif run.questions:
                asked, choice = (
                    self.rng.choice(list(run.questions.values())),
                    self.rng.choice([Choice.ONCE, Choice.REFUSE]),
                )
                is_question = isinstance(asked, QuestionAsked)
                session.send(
                    cmd.AnswerQuestion(asked.id, "So.") if is_question else cmd.Approve(asked.id, choice)
                )
            elif run.unreviewed:
                session.send(cmd.StartPlan(run.unreviewed.steps))
