import os
import tempfile
from pathlib import Path

import pytest

from tests.support.sandbox import NOBODY, Machine, need_sandbox

# Root tries the sandbox as an ordinary user too, in the other of the two places: /tmp is hidden from
# commands, and /var/tmp is not.
USERS = (
    {"root": (0, "/tmp"), "user": (NOBODY, "/var/tmp")}
    if os.getuid() == 0
    else {"user": (os.getuid(), "/tmp")}
)


async def _machine(monkeypatch, user, place):
    need_sandbox()
    machine = Machine(Path(tempfile.mkdtemp(prefix="dagtui-test-", dir=place)).resolve(), user)
    monkeypatch.setenv("HOME", str(machine.home))
    for name in ("XDG_CACHE_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.delenv(name, raising=False)
    if user != os.getuid():
        # Python itself may lie where that user cannot read, so whatever a command imports is loaded first.
        await machine.bench().says("run_command", command="true")
        machine.bench()
    return machine


@pytest.fixture(params=USERS)
async def machine(request, monkeypatch):
    """A machine for each kind of user."""
    machine = await _machine(monkeypatch, *USERS[request.param])
    yield machine
    await machine.aclose()


@pytest.fixture
async def own_machine(monkeypatch):
    """A machine for the user who runs the tests, where what is tested does not depend on who that is."""
    machine = await _machine(monkeypatch, os.getuid(), "/tmp")
    yield machine
    await machine.aclose()
