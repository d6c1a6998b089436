"""Use a released dagtui as a user would, and save all that it stored.

    python -m tests.history.formats.make_release PATH_OF_THE_DAGTUI_COMMAND

Run it once for each release. The command is the real one, and its model is a scripted server on loopback.
A second sample, in the folder `snapshots`, has changes that only snapshots hold. Release 0.1.0 took none.
"""

import json
import os
import signal
import sys
import tempfile
from pathlib import Path

from tests.history.formats import snapshot
from tests.support.installed import Installed
from tests.support.providers import OpenAIServer, Tool
from tests.support.terminal import ENTER, UP, Terminal, control

# The workspace before any run. Undo has to bring back the byte order mark and the line ends too.
ORIGINAL = {
    ".dagtui.toml": "[run]\nmax_steps = 8\n",
    "cart.py": "\ufeffdef total(prices):\r\n    return sum(round(p, 2) for p in prices)\r\n",
    "prices/eu.csv": "currency,TBD\n",
    "prices/kr.csv": "통화,TBD",
    "prices/us.csv": "currency,TBD\n",
}
CONFIG = '[run]\nmax_rounds = 2\n\n[ui]\ntheme = "dagtui-light"\n'
CURRENCIES = {"prices/eu.csv": "EUR", "prices/kr.csv": "KRW", "prices/us.csv": "USD"}

PLANS = {
    "Set each currency": [
        {"id": "list", "task": "List the price files."},
        {"id": "each", "task": "Set the currency in {item}.", "for_each": "list"},
        {"id": "sum", "task": "Sum up.", "dependencies": ["each"]},
    ],
    "Fix the rounding": [
        {"id": "fix", "task": "Round once, on the total."},
        {"id": "note", "title": "변경 사항 정리", "task": "변경 사항을 정리한다.", "dependencies": ["fix"]},
    ],
    "Say hello": [{"id": "greet", "task": "Run echo hello."}],
}
TOOL_CALLS = {
    "step:greet": [Tool("run_command", {"command": "echo hello"})],
    "step:fix": [
        Tool("read_file", {"path": "cart.py"}),
        Tool(
            "edit_file", {"path": "cart.py", "old": "sum(round(p, 2) for p in prices)", "new": "sum(prices)"}
        ),
        Tool("edit_file", {"path": "cart.py", "old": "sum(prices)", "new": "round(sum(prices), 2)"}),
    ],
    "step:note": [
        Tool("write_file", {"path": "docs/변경.md", "content": "합계에서 한 번만 반올림합니다.\n"})
    ],
    "step:draft": [
        Tool("write_file", {"path": "draft.md", "content": "Half of a draft.\n"}),
        Tool("fail_step", {"reason": "The other half is missing."}),
    ],
    **{
        f"step:each[{number}]": [
            Tool("read_file", {"path": path}),
            Tool("edit_file", {"path": path, "old": "TBD", "new": currency}),
        ]
        for number, (path, currency) in enumerate(CURRENCIES.items(), 1)
    },
}
CUT_OFF = "step:each[2]"
# A command changes the folder, then one step lands from a private copy, and another fails in one.
SNAPSHOTS_PLAN = r"""
[[steps]]
id = "tidy"
run = "mv prices/us.csv prices/usa.csv; rm prices/kr.csv; printf '\\000\\377' > logo.bin"

[[steps]]
id = "fix"
task = "Round once, on the total."
dependencies = ["tidy"]
isolated = true

[[steps]]
id = "draft"
task = "Write a draft."
dependencies = ["fix"]
isolated = true
"""


def model(call):
    match call.purpose:
        case "plan":
            # The prompt of a conversation's later run quotes the earlier goals, which come later in PLANS.
            return {"steps": next(steps for goal, steps in PLANS.items() if goal in call.prompt)}
        case "analysis":
            return {"achieved": True, "confidence": 0.9, "reasoning": "The results cover the goal."}
        case "answer":
            return "It is done."
        case "step:list":
            return json.dumps(list(CURRENCIES))
    if left := TOOL_CALLS.get(call.purpose, [])[len(call.results) :]:
        return left[0]
    if call.purpose == CUT_OFF:
        call.wait()
    return f"Result of {call.purpose}."


def choose_in_the_app(dagtui, server):
    """Trust the workspace, allow a command for always, and change the theme. These make `saved.toml`."""
    saved = dagtui.home / "saved.toml"
    with Terminal([dagtui.command], cwd=dagtui.workspace, env=dagtui.environment(server)) as app:
        app.see("will not be used until trusted")
        app.type(control("y"))
        app.see("Trust them until they change")
        app.type(UP + ENTER)
        app.see("settings are in use")
        app.type(f"Say hello{ENTER}")
        app.see("wants to run: echo hello")
        app.type(control("y"))
        app.see("Always allow")
        app.type("a")
        app.see("Achieved")
        app.type(f"/theme colorblind{ENTER}")
        app.until(lambda: "colorblind" in saved.read_text())
        app.type(f"/review{ENTER}")
        app.until(lambda: "review_plan" in saved.read_text())
        app.type(control("q"))
        assert app.finish() == 0


def have_a_follow_up_refused(dagtui):
    """A plan of commands runs with no model, so its follow-up cannot be acted on."""
    plan = dagtui.write(
        "plan.toml", '[[steps]]\nid = "check"\nrun = "until test -e go; do sleep 0.1; done"\n'
    )
    live = dagtui.start("run", "--plan", plan.name, "--json", "--steer")
    live.until(type="tool_started")
    live.type("Deploy to production")
    live.until(type="follow_up_refused")
    go = dagtui.write("go", "")
    assert live.finish().status == 0
    go.unlink()
    plan.unlink()


def edit_files(dagtui, server):
    done = dagtui("run", "Fix the rounding", "--permissions", "edit", server=server)
    assert done.status == 0, done.stderr


def be_killed_in_a_fan_out(dagtui, server):
    """The first child has completed, the second has edited its file, and the third has not started."""
    options = ["-c", "--json", "--permissions", "edit", "--max-concurrency", 1]
    live = dagtui.start("run", "Set each currency", *options, server=server)
    server.wait_for(CUT_OFF, len(TOOL_CALLS[CUT_OFF]) + 1)
    while "KRW" not in dagtui("export", "last", "--format", "json").stdout.rpartition('"file_changed"')[2]:
        assert live.process.poll() is None
    assert live.finish(signal.SIGKILL).status == -signal.SIGKILL


def leave_snapshots(dagtui, server):
    plan = dagtui.write("plan.toml", SNAPSHOTS_PLAN)
    done = dagtui("run", "--plan", plan.name, "--permissions", "auto", "--json", server=server)
    assert done.of("changes_held", step="draft"), done.stderr
    plan.unlink()


def main(command):
    with tempfile.TemporaryDirectory() as name, OpenAIServer(model) as server:
        root, second = Path(name, "first").resolve(), Path(name, "second").resolve()
        root.mkdir()
        second.mkdir()
        # The command must find no model, key or setting of whoever runs this. It looks for local model
        # servers at the scripted one, which lists none.
        path = os.environ["PATH"]
        os.environ.clear()
        os.environ.update(PATH=path, HOME=name, LANG="C.UTF-8", OLLAMA_HOST=server.address)
        os.environ.update(
            LM_STUDIO_API_BASE=server.address, PYTHON_KEYRING_BACKEND="keyring.backends.fail.Keyring"
        )
        with Installed(root / "workspace", root / "home", command) as dagtui:
            target = Path(__file__).with_name(f"release-{dagtui('--version').stdout.split()[-1]}")
            if target.exists():
                sys.exit(f"{target} exists, and a released sample must not change.")
            for file, text in ORIGINAL.items():
                dagtui.write(file, text)
            dagtui.configure(CONFIG)
            choose_in_the_app(dagtui, server)
            have_a_follow_up_refused(dagtui)
            edit_files(dagtui, server)
            be_killed_in_a_fan_out(dagtui, server)
        with Installed(second / "workspace", second / "home", command) as dagtui:
            for file, text in ORIGINAL.items():
                dagtui.write(file, text)
            leave_snapshots(dagtui, server)
        snapshot.save(root, server.api_base, target)
        snapshot.save(second, server.api_base, target / "snapshots")


if __name__ == "__main__":
    main(str(Path(sys.argv[1]).absolute()))
