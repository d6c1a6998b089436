"""The installed app, in a real pseudo-terminal."""

import json
import os
import re
import signal
import sys
import threading
from pathlib import Path

import pytest

from tests.support.installed import COMMAND
from tests.support.providers import Error, OpenAIServer, Tool
from tests.support.terminal import BACKSPACE, ENTER, Terminal, control

INVITATION = "Type a goal"
HEAVY = ("litellm", "networkx", "mcp", "httpx", "aiohttp", "pydantic", "openai", "keyring", "trafilatura")
HEAVY += ("chardet", "ddgs", "tree_sitter_bash", "huggingface_hub", "xllamacpp", "markdown_it", "json_repair")
HEAVY += ("dagtui.models.client", "dagtui.tools.toolbox", "click", "dagtui.drawing.layout")


@pytest.fixture
def app(dagtui):
    def start(*arguments, server=None, env=None, **options):
        environment = dagtui.environment(server, env)
        return Terminal([COMMAND, *arguments], cwd=dagtui.workspace, env=environment, **options)

    return start


def statuses(dagtui):
    return [run["status"] for run in json.loads(dagtui("history", "--json").stdout)]


def test_a_day_s_use_from_a_wrong_key_to_a_closed_terminal(dagtui, app):
    dagtui.write("notes.txt", "Friday. \x1b]52;c;c3RvbGVu\x07\x1b]2;stolen\x07")
    heard, refusals = threading.Event(), [Error(401, "Incorrect API key provided.")]

    def model(call):
        match call.purpose:
            case "plan" if refusals:
                return refusals.pop()
            case "plan" if "Wait for ever" in call.prompt:
                return call.wait() and ""
            case "plan" if "[User follow-up]: 한국어로" in call.prompt:
                return {
                    "steps": [{"id": "say", "title": "번역하기", "task": "Say it", "dependencies": ["read"]}]
                }
            case "plan":
                return {"steps": [{"id": "read", "title": "Read the notes", "task": "Read"}]}
            case "step:read" if not call.results:
                return Tool("run_command", {"command": "cat notes.txt"})
            case "step:read":
                return call.wait(heard) and call.results[0]
            case "analysis":
                return {"achieved": True, "confidence": 0.9, "reasoning": "The day is known."}
        return "출시일은 **금요일**입니다. \x1b]2;stolen\x07"

    with OpenAIServer(model) as server:
        with app(server=server) as terminal:
            terminal.see(INVITATION)
            terminal.type(f"When do we xx{BACKSPACE * 2}ship?{ENTER}")
            terminal.see("Paste your key")
            terminal.type("\x1b")
            terminal.until(lambda: "Paste your key" not in terminal.screen)
            terminal.type(ENTER)
            terminal.see("wants to run: cat notes.txt")
            assert b"\x1b]2;Approval needed - dagtui\x07\x07" in terminal.output
            terminal.type(control("y") + "y")
            terminal.until(lambda: server.purposes.count("step:read") == 2)
            terminal.type(f"\x1b[200~한국어로\r답해 줘\x1b[201~{ENTER}")
            terminal.see("Got it.")
            terminal.resize(80, 24)
            terminal.see("Plan 0/1")
            heard.set()
            terminal.see("Achieved")
            assert "출시일은 금요일입니다." in terminal.screen
            assert "When do we ship?" in server.calls[1].prompt
            terminal.type(f"Wait for ever{ENTER}")
            terminal.until(lambda: "Wait for ever" in server.calls[-1].prompt)
            terminal.close()
            assert terminal.finish() == 128 + signal.SIGHUP
            assert server.calls[-1].hung_up.wait(30)
            assert not re.search(rb"\x1b\](52|2;stolen)", terminal.output)
        assert statuses(dagtui) == ["cancelled", "achieved", "failed"]

        with app("-c", server=server) as terminal:
            terminal.see("출시일은 금요일입니다.")
            terminal.see("This run was cancelled")
            terminal.type(control("c") + "\x1b[12618;5u")  # Ctrl+ㅊ, as the Kitty protocol sends it
            assert terminal.finish() == 0
            assert terminal.restored

    achieved = json.loads(dagtui("history", "--json").stdout)[1]["run"]
    with app("replay", achieved) as terminal:
        terminal.see("● recording")
        terminal.type("$")
        terminal.see("The day is known.")
        terminal.see("번역하기")


@pytest.mark.parametrize("ending", ["quit", signal.SIGTERM, signal.SIGHUP], ids=["quit", "SIGTERM", "closed"])
def test_every_way_out_cancels_the_run_and_leaves_no_process(dagtui, app, ending):
    os.mkfifo(alive := dagtui.workspace / "alive")
    command = "(echo up; sleep 600 & sleep 600) > alive"
    dagtui.write("plan.toml", f'[[steps]]\nid = "wait"\nrun = "{command}"\n')
    with (
        app("--plan", "plan.toml") as terminal,
        os.fdopen(os.open(alive, os.O_RDONLY | os.O_NONBLOCK), "rb", 0) as pipe,
    ):
        terminal.until(lambda: pipe.read(3) == b"up\n")
        if ending == "quit":
            terminal.type(control("q"))
        elif ending == signal.SIGHUP:
            terminal.close()
        else:
            terminal.process.send_signal(ending)
        assert terminal.finish() == (0 if ending == "quit" else 128 + ending)
        assert ending == signal.SIGHUP or terminal.restored
        # The pipe ends only when the last process that holds it has.
        terminal.until(lambda: pipe.read(1) == b"")
    assert statuses(dagtui) == ["cancelled"]


def test_the_editor_gets_the_terminal_and_with_no_model_the_goal_is_kept(dagtui, app):
    editor = dagtui.write(
        "my editor", '#!/bin/sh\necho "editing $(cat "$1")"\nread more\necho " $more" >> "$1"\n'
    )
    editor.chmod(0o755)
    with app(env={"VISUAL": f"'{editor}'"}, size=(80, 24)) as terminal:
        terminal.type("Beg")  # before the app has started
        terminal.see("No model is set up yet.")
        terminal.type("in" + control("g"))
        terminal.until(lambda: b"editing Begin" in terminal.output)
        terminal.type(f"and end{ENTER}")
        terminal.see("› Begin and end")
        terminal.type(ENTER)
        terminal.see("Built-in model")
        terminal.type("\x1b")
        terminal.see("› Begin and end")
        terminal.type(control("q"))
        assert terminal.finish() == 0
        assert terminal.restored


def test_nothing_heavy_is_imported_before_the_first_paint(dagtui):
    program = """
import os, sys
from dagtui.ui.terminal.driver import TerminalDriver
write = TerminalDriver.write
def spy(self, data):
    if "ype a goal" in data:
        with open("modules", "w") as file:
            file.write(" ".join(sys.modules))
        os._exit(0)
    write(self, data)
TerminalDriver.write = spy
from dagtui.cli.main import main
main()
"""
    dagtui.configure('[models]\nsmart = "openai/gpt-4o"\n[mcp.notes]\ncommand = "true"\n')
    with Terminal(
        [sys.executable, "-c", program], cwd=dagtui.workspace, env=dagtui.environment()
    ) as terminal:
        assert terminal.finish() == 0
    loaded = Path(dagtui.workspace, "modules").read_text().split()
    assert "dagtui.ui.widgets.prompt" in loaded
    assert [name for name in HEAVY if name in loaded] == []
