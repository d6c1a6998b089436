"""Write the sample of the present format: `python -m tests.history.formats.make`.

Run it once for each new format. A released sample is never made again: every later dagtui must open it.
The engine and the tools are real, and the model is scripted. A sample is text: `history.sql` rebuilds the
database row for row, and `events.jsonl` is what must be read from it.
"""

import asyncio
import itertools
import json
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from dagtui import commands as cmd
from dagtui import events as ev
from dagtui.history.database import MIGRATIONS
from dagtui.history.store import History
from dagtui.plan.model import Plan, Step
from dagtui.settings.folders import Folders
from tests.history.formats.snapshot import dump
from tests.support.scripted import Gate, ScriptedModels, make_session, plan, step, tool, until
from tests.support.stored import WORKSPACE

ANSWER = """The cart rounded each line, and now rounds **once**, on the total.

| file | change |
| --- | --- |
| `cart.py` | `round(sum(prices), 2)` |
| `tax.py` | none needed |"""


async def reviewed_and_steered(new_session):
    """Plan review, a fan-out, an approved edit, a message, a pause, a follow-up and a retry."""
    steps = [
        step("find", title="Find the files", task="List the files that round prices."),
        step("read", for_each="find", title="Read each file", task="Say how {item} rounds."),
        step("fix", "read", title="Fix the rounding", task="Round once, on the total.", assignee="coder"),
    ]
    edit = tool(
        "edit_file", path="cart.py", old="sum(round(p, 2) for p in prices)", new="round(sum(prices), 2)"
    )
    script = {
        "plan": [
            plan(*steps),
            plan(step("note", "fix", title="변경 사항 정리", task="변경 사항을 정리한다.")),
        ],
        "step:find": "cart.py\ntax.py",
        "step:read[1]": "It rounds each line.",
        "step:read[2]": "It rounds the total.",
        "step:fix": [tool("read_file", path="cart.py"), edit, fixed := Gate("cart.py now rounds the total.")],
        "step:note": "합계에서 한 번만 반올림합니다.",
        "answer": ANSWER,
    }
    session = new_session(script, {"run.review_plan": True, "agents.coder": {"prompt": "You write code."}})

    def agree(event):
        soon = asyncio.get_running_loop().call_soon
        if isinstance(event, ev.ApprovalAsked):
            soon(session.send, cmd.Approve(event.id, ev.Choice.ONCE))
        elif isinstance(event, ev.PlanDrafted) and event.held:
            soon(session.send, cmd.StartPlan(event.steps))

    session.listen(agree)
    running = session.start("Fix the cart's rounding", attachments=[ev.Attachment("bug.txt", "1 cent off")])
    await fixed.reached.wait()
    for command in (cmd.MessageStep("fix", "Keep it short."), cmd.Pause(), cmd.Steer("한국어로도 정리해줘")):
        session.send(command)
    fixed.open()
    await running
    await (await session.resume(retry=cmd.RetryStep("note", task="한 줄로 정리한다.")))
    session.models.script["plan"] = plan(answer="천만에요.")
    await session.start("고마워")
    return session, session.events


async def failed_commands(new_session):
    """A plan file with no model, which refuses a follow-up and warns that its goal is not judged."""
    steps = (
        Step(id="lint", run="echo clean"),
        Step(id="tests", run="echo '1 failed'; exit 1"),
        Step(id="build", run="echo built", dependencies=("lint", "tests")),
    )
    session = new_session({}, {}, configured=False)
    running = session.start("", plan=Plan(steps=steps, goal="Is it ready to release?"))
    session.send(cmd.Steer("Skip the tests"))
    await running
    return session, session.events


async def interrupted(new_session):
    """A withdrawn answer and a model's retry, in a run whose process died in its second round."""

    class Retried(Gate):
        async def passed(self, watcher):
            watcher.retrying("The server is busy.", 1.5)
            return self.reply

    script = {
        "plan": [plan(step("a"), step("side", "nowhere")), plan(step("b", "a"), step("c", "b"))],
        "step:a": Retried("Result of a."),
        "answer": (answering := Gate(first="So far")),
        "step:c": Gate(first="Half a"),
    }
    session = new_session(script, {"run.max_concurrency": 2, "models.smart": "openai/example"})
    session.start("Compare the payment providers")
    await answering.reached.wait()
    session.send(cmd.Steer("Add their fees"))
    await until(session, lambda: getattr(session.events[-1], "text", "") == "Half a")
    return session, session.events[:]


async def sample_events(scratch):
    (workspace := scratch / "shop").mkdir()
    (workspace / "cart.py").write_text("def total(prices):\n    return sum(round(p, 2) for p in prices)\n")
    ids, ticks = (f"{0xA1B2C3D4E5F6 * n % 16**12:012x}" for n in itertools.count(1)), itertools.count()
    steady = {"clock": lambda: 1_790_000_000 + next(ticks) / 4, "new_id": lambda: next(ids)}

    def new_session(script, settings, **options):
        models = ScriptedModels(script, **options)
        return make_session(
            workspace, models, home=scratch / "undo", settings=settings, stored=False, **steady
        )

    lines = []
    for scene in (reviewed_and_steered, failed_commands, interrupted):
        session, events = await scene(new_session)
        lines += [ev.to_json(event).replace(str(workspace), WORKSPACE) for event in events]
        await session.aclose()
    return lines


def main(target):
    if target.exists():
        sys.exit(f"{target} exists, and a released sample must not change.")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name).resolve()
        lines = asyncio.run(asyncio.wait_for(sample_events(scratch), 30))
        history = History(Folders.at(scratch))
        for line in lines:
            if isinstance(event := ev.from_json(line), ev.RunStarted):
                run = event.run
            history.record(run, event)
        history.rename(json.loads(lines[0])["conversation"], "장바구니 반올림")
        history.close()
        target.mkdir()
        with closing(sqlite3.connect(scratch / "history.db")) as db:
            (target / "history.sql").write_text("\n".join(dump(db)) + "\n", encoding="utf-8")
        (target / "events.jsonl").write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(Path(__file__).parent / str(len(MIGRATIONS)))
