"""The installed `dagtui` command, run as a user's script would run it.

done = dagtui("run", "Go", "--json", server=server)
assert done.status == 0 and done.of("plan")

live = dagtui.start("run", "Go", "--json", "--steer", server=server)
live.until(type="step", event="started")
live.type("Also this")
done = live.finish()
"""

import json
import os
import subprocess
import sys
import tempfile
import threading
from dataclasses import dataclass
from pathlib import Path

import tomli_w

COMMAND = os.environ.get("DAGTUI_TEST_COMMAND") or str(Path(sys.executable).with_name("dagtui"))
PATIENCE = 120


@dataclass
class Done:
    status: int
    stdout: str
    stderr: str

    @property
    def events(self):
        return [json.loads(line) for line in self.stdout.split("\n") if line]

    def of(self, type, **fields):
        return [event for event in self.events if event.items() >= {"type": type, **fields}.items()]


class Live:
    def __init__(self, command, arguments, workspace, environment):
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        self._lines = []
        self.process = subprocess.Popen(
            [command, *map(str, arguments)],
            cwd=workspace,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            encoding="utf-8",
        )
        self._watchdog = threading.Timer(PATIENCE, self.process.kill)
        self._watchdog.start()

    def until(self, **fields):
        """Read events up to the next one that has these fields."""
        for line in self.process.stdout:
            self._lines.append(line)
            if (event := json.loads(line)).items() >= fields.items():
                return event
        raise AssertionError(f"no event with {fields}: {self.finish()}")

    def type(self, line):
        self.process.stdin.write(line + "\n")
        self.process.stdin.flush()

    def finish(self, signal=None):
        if signal:
            self.process.send_signal(signal)
        stdout = "".join(self._lines) + self.process.stdout.read()
        status = self.process.wait()
        self._errors.seek(0)
        done = Done(status, stdout, self._errors.read().decode())
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def close(self):
        self._watchdog.cancel()
        self.process.kill()
        with self.process, self._errors:
            pass


class Installed:
    """With a `server`, that is the model. `env` adds to the environment."""

    def __init__(self, workspace, home, command=COMMAND):
        self.workspace, self.home, self.command = workspace, home, command
        workspace.mkdir(exist_ok=True)
        self._started = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for live in self._started:
            live.close()

    def __call__(self, *arguments, stdin="", server=None, env=None):
        done = subprocess.run(
            [self.command, *map(str, arguments)],
            cwd=self.workspace,
            env=self.environment(server, env),
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=PATIENCE,
        )
        assert "Traceback" not in done.stderr, done.stderr
        return Done(done.returncode, done.stdout, done.stderr)

    def start(self, *arguments, server=None, env=None):
        self._started.append(Live(self.command, arguments, self.workspace, self.environment(server, env)))
        return self._started[-1]

    def environment(self, server=None, env=None):
        model = {"DAGTUI_MODEL": server.model, "DAGTUI_API_BASE": server.api_base} if server else {}
        inherited = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
        return inherited | {"DAGTUI_HOME": str(self.home)} | model | (env or {})

    def write(self, name, text):
        """Write a file in the workspace, or at an absolute path."""
        path = self.workspace / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    def use_model(self, server, **keys):
        """Name the server's model in the settings, which takes keys that no variable sets."""
        smart = {"model": server.model, "api_base": server.api_base} | keys
        return self.configure(tomli_w.dumps({"models": {"smart": smart}}))

    def configure(self, text):
        return self.write(self.home / "config.toml", text)
