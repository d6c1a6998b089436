import os
import signal
import subprocess
import sys
import time

import pytest


@pytest.mark.parametrize("printed", [5, 500_000], ids=["ends meanwhile", "is held up on a full pipe"])
def test_time_spent_suspended_does_not_count_toward_a_timeout(tmp_path, printed):
    os.mkfifo(tmp_path / "go")
    command = f"read -r _ <go; head -c {printed} /dev/zero; exit 3"
    code = (
        "import asyncio, os; from dagtui.workspace.processes import Command, run_shell; output = bytearray();"
        f"ended = asyncio.run(run_shell(Command({command!r}, 1), '.', os.environ, output.extend));"
        "print(ended.exit_code, len(output))"
    )
    with subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path, stdout=subprocess.PIPE) as app:
        with (tmp_path / "go").open("w"):
            time.sleep(0.05)
            app.send_signal(signal.SIGSTOP)
        time.sleep(1.1)
        app.send_signal(signal.SIGCONT)
        assert app.stdout.read().split() == [b"3", str(printed).encode()]


def test_a_command_step_that_ends_while_dagtui_is_suspended_keeps_its_result(dagtui):
    os.mkfifo(go := dagtui.workspace / "go")
    dagtui.configure("[run]\nstep_timeout = 2")
    dagtui.write("plan.toml", '[[steps]]\nid = "a"\nrun = "read -r _ <go; echo done"')
    live = dagtui.start("run", "--plan", "plan.toml", "--json")
    with go.open("w"):
        live.process.send_signal(signal.SIGSTOP)
    time.sleep(2.1)
    (step,) = live.finish(signal.SIGCONT).of("step", event="completed")
    assert (step["status"], step["result"]) == ("completed", "done\n")
