"""The built-in model's process: it starts when needed, and ends with dagtui."""

import asyncio
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from dagtui.messages import Message
from dagtui.models.local import files
from dagtui.models.protocol import NoModel
from dagtui.redaction import redact
from dagtui.settings.schema import Deployment
from tests.support import providers
from tests.support.providers.calling import READ_FILE, Heard, asking

# Starts the server as dagtui does. Its log is a pipe, whose end of file tells that the server has gone.
PARENT = """
import asyncio, pathlib, sys
from dagtui.models.local.server import BuiltInServer
from dagtui.settings.folders import Folders
from dagtui.settings.schema import Deployment

async def main():
    server = BuiltInServer(Deployment(model=sys.argv[1]), Folders.at(pathlib.Path(sys.argv[2])))
    print(await server.start(), flush=True)
    await asyncio.Event().wait()

asyncio.run(main())
"""


@pytest.fixture
def weights(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "find_spec", lambda name: True)
    monkeypatch.setenv("PYTHONPATH", str(Path(providers.__file__).with_name("llama_cpp")))
    path = tmp_path / "내 model.gguf"
    path.write_bytes(b"GGUF")
    return path


@pytest.fixture
def real_weights():
    if not (path := os.environ.get("DAGTUI_TEST_GGUF")):
        pytest.skip("DAGTUI_TEST_GGUF names no GGUF file")
    return path


async def ask(models, role="smart"):
    return json.loads((await models.complete(asking(role=role), Heard())).text)


def kill_its_parent(weights, folders):
    folders.data.mkdir()
    os.mkfifo(log_file := folders.data / "local-model.log")
    arguments = [sys.executable, "-c", PARENT, f"local:{weights}", folders.data]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as parent, log_file.open("rb") as log:
        address = parent.stdout.readline()
        parent.kill()
        assert address.startswith("http://127.0.0.1:")
        subprocess.run(["cat"], stdin=log, stdout=subprocess.DEVNULL, timeout=20, check=True)


async def test_one_server_starts_on_the_first_call_and_ends_on_closing(weights, connect, folders):
    models = connect(Deployment(model=f"local:{weights}", context_window=4096, max_parallel=2))
    await models.warm_up()
    await models.choose()
    assert not folders.data.exists()
    first, second = await asyncio.gather(ask(models), ask(models, "fast"))
    assert first == second and first["hosts"] == ["127.0.0.1"]
    assert len(first["key"]) > 30 and redact(first["key"]) != first["key"]
    assert (await models.describe("smart")).context_window == 4096
    assert "prints to stdout" in (folders.data / "local-model.log").read_text()
    await models.aclose()
    with pytest.raises(ProcessLookupError):
        os.kill(first["pid"], 0)


async def test_a_server_that_died_is_started_again(weights, connect):
    models = connect(Deployment(model=f"local:{weights}"))
    pid = (await ask(models))["pid"]
    os.kill(pid, signal.SIGKILL)
    await asyncio.to_thread(os.waitid, os.P_PID, pid, os.WEXITED | os.WNOWAIT)
    assert (await ask(models))["pid"] != pid


async def test_a_file_that_does_not_load_is_reported_and_can_be_mended(weights, connect, folders):
    weights.write_bytes(b"<html>")
    models = connect(Deployment(model=f"local:{weights}"))
    with pytest.raises(NoModel, match=r"could not load .*내 model.gguf.\n.*local-model.log"):
        await ask(models)
    assert "invalid magic" in (folders.data / "local-model.log").read_text()
    weights.write_bytes(b"GGUF")
    assert await ask(models)


def test_the_server_ends_when_dagtui_is_killed(weights, folders):
    kill_its_parent(weights, folders)


@pytest.mark.real_model
def test_llama_cpp_ends_when_dagtui_is_killed(real_weights, folders):
    kill_its_parent(real_weights, folders)


@pytest.mark.real_model
async def test_a_real_model_calls_a_tool_and_uses_its_result(real_weights, connect, heard):
    models = connect(
        Deployment(model=f"local:{real_weights}", context_window=4096, params={"temperature": 0})
    )
    turns = [
        Message.of("system", "Read files with the tool. Answer in one sentence."),
        "When is the launch in a.md?",
    ]
    called = await models.complete(asking(*turns, tools=[READ_FILE]), heard)
    (call,) = called.tool_calls
    assert (call.name, call.arguments["path"]) == ("read_file", "a.md")
    result = Message.result(call, "Launch: 12 March.")
    assert "12" in (await models.complete(asking(*turns, called, result, tools=[READ_FILE]), heard)).text
    assert [usage.cost for usage in heard.usages] == [0, 0]
