"""Ordinary work passes confined, and nothing of it outlives its step."""

import asyncio
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.support.sandbox import need, need_sandbox, processes_with

SERVE = (
    'perl -MIO::Socket::INET -e \'$s = IO::Socket::INET->new(LocalAddr => "127.0.0.1:8000", Listen => 5)'
    ' or die; open F, ">$ARGV[0].up"; print {$s->accept} $ARGV[0]\' '
)
CALL = "cat </dev/tcp/127.0.0.1/8000"
USERS_HOME = Path.home()


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(0.02)


def usable(machine, *names):
    """Find a program that this user can run. Root's own toolchains may be out of an ordinary user's reach."""
    with machine.as_user():
        found = next(filter(None, map(shutil.which, names)), None)
    need(found, names[0])
    return found


async def test_git_status_and_diff(machine):
    machine.put({"a.txt": "one\n", "tests/key.pem": "sample\n", ".gitignore": ".env\n", ".env": "hidden"})
    machine.commit(".")
    output = await machine.says(
        "echo two >a.txt; git status --short; git diff | tail -2; git log --format=%s"
    )
    assert output == " M a.txt\n-one\n+two\nFirst"
    refused = await machine.run("git -c user.name=A -c user.email=a@example.com commit -am Second")
    assert "Read-only file system" in refused.output and "unconfined: true" in refused.output


async def test_pytest_in_a_virtual_environment(machine):
    test = "import multiprocessing, os, pty\ndef test_it(tmp_path):\n"
    test += "    (tmp_path / 'a').write_text('a'); multiprocessing.Lock(); os.close(pty.openpty()[0])\n"
    machine.put({"test_it.py": test})
    python = usable(machine, sys.executable, "/usr/bin/python3")
    subprocess.run([python, "-m", "venv", "--without-pip", machine.workspace / ".venv"], check=True)
    (packages,) = machine.workspace.glob(".venv/lib/*/site-packages")
    installed = Path(pytest.__file__).parent.parent
    for name in ("pytest", "_pytest", "pluggy", "iniconfig", "packaging", "pygments"):
        shutil.copytree(installed / name, packages / name)
    shutil.copy(installed / "py.py", packages)
    assert "1 passed" in await machine.says(". .venv/bin/activate && python -m pytest -q")


async def test_npm_test(machine):
    usable(machine, "npm")
    machine.put({"../user/.npmrc": "//registry.invalid/:_authToken=hidden"})
    machine.put({"package.json": '{"scripts": {"test": "node test.js"}}'})
    machine.put(
        {"test.js": "console.log(require('six') * 7)", "node_modules/six/index.js": "module.exports = 6"}
    )
    assert (await machine.says("npm test")).endswith("42")


async def test_cargo_build_with_a_dependency_that_was_fetched(machine, monkeypatch):
    usable(machine, "cargo")
    monkeypatch.setenv("RUSTUP_HOME", os.environ.get("RUSTUP_HOME", str(USERS_HOME / ".rustup")))
    monkeypatch.setenv("CARGO_HOME", str(machine.home / ".cargo"))
    package = '[package]\nname = "{}"\nversion = "0.1.0"\nedition = "2021"\n'
    machine.put({"../six/Cargo.toml": package.format("six"), "../six/src/lib.rs": "pub const SIX: u8 = 6;"})
    dependency = f'[dependencies]\nsix = {{ git = "file://{machine.root}/six" }}\n'
    machine.put({"Cargo.toml": package.format("app") + dependency})
    machine.put({"src/main.rs": 'fn main() { println!("{}", six::SIX * 7); }'})
    machine.bench("auto")
    commit = "git init -q && git add . && git -c user.name=A -c user.email=a@example.com commit -qm First"
    fetched = await machine.run(f"(cd ../six && {commit}) && cargo fetch && rm -rf ../six")
    assert not fetched.failed, fetched.output
    machine.bench()
    assert await machine.says("cargo build -q && target/debug/app") == "42"


async def test_two_steps_each_call_their_own_server_on_one_port(machine):
    bench = machine.bench(profile="full")
    with machine.as_user():
        for name in "ab":
            await bench.says("run_command", step=name, command=SERVE + name, background=True)
        await until(lambda: len(list(machine.workspace.glob("*.up"))) == 2)
        third = await bench.call("run_command", "c", command=CALL)
        answers = [await bench.says("run_command", step=name, command=CALL) for name in "ab"]
    assert answers == ["a", "b"]
    assert "Connection refused" in third.output


async def test_a_command_ends_as_a_plain_one_does(own_machine):
    run = own_machine.run
    assert (await run("echo out; echo error >&2; exit 3")).output.startswith("out\nerror\n[exit code 3]\n")
    assert (await run("kill -9 $$")).exit_code == 137
    assert (await run("echo late > >(sleep 0.02; cat)")).output.startswith("late")
    assert "`false` failed with exit code 1" in (await run("false | cat")).output
    assert (await run("read -r line; echo ended")).output == "ended"


async def test_no_process_outlives_its_command_its_timeout_or_a_cancellation(machine):
    mark = f"600.{os.getpid()}"
    daemon = (
        f"setsid sh -c 'trap \"\" TERM; touch up; sleep {mark}' & until [ -e up ]; do sleep 0.01; done; rm up"
    )
    assert "background processes were stopped" in await machine.says(daemon)
    assert not processes_with(mark)
    assert "Timed out" in (await machine.run(f"{daemon}; sleep {mark}", timeout=0.3)).output
    await until(lambda: not processes_with(mark))
    bench = machine.bench()
    with machine.as_user():
        call = asyncio.create_task(bench.call("run_command", command=f"{daemon}; touch began; sleep {mark}"))
        await until((machine.workspace / "began").exists)
        call.cancel()
        await asyncio.wait([call])
    await until(lambda: not processes_with(mark))
    await machine.end_steps()
    assert not processes_with(str(machine.root))
    assert not list((machine.root / "home/sandbox/tmp").iterdir())


def test_nothing_is_left_after_kill_9(dagtui):
    need_sandbox()
    mark = f"601.{os.getpid()}"
    command = f"mkdir -p /tmp/a/b; chmod 500 /tmp/a; setsid sleep {mark} & echo up; sleep {mark}"
    dagtui.write("plan.toml", f'[[steps]]\nid = "a"\nrun = "{command}"')
    live = dagtui.start("run", "--plan", "plan.toml", "--permissions", "sandbox", "--json")
    assert live.until(type="tool_started")["confined"]
    live.until(type="tool_output")
    scratch = dagtui.home / "sandbox/tmp"
    assert processes_with(mark) and processes_with(str(scratch)) and list(scratch.iterdir())
    live.finish(signal.SIGKILL)
    deadline = time.monotonic() + 20
    while processes_with(mark) or processes_with(str(scratch)):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    assert not list(scratch.iterdir())
