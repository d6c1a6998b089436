import asyncio
import os
import signal
import subprocess
import sys
import tracemalloc

import pytest

from dagtui.events import ToolOutput
from dagtui.redaction import remember_secret
from dagtui.tools.shell.output import HeadAndTail, LiveOutput
from dagtui.tools.size_limit import SizeLimit
from dagtui.workspace.processes import run_shell
from dagtui.workspace.protocol import Command
from tests.support.workbench import is_running

KEY = "sk-live-0123456789abcdef"
STUBBORN_CHILD = "trap '' TERM; sleep 600 & echo $!"


def live(bench):
    return "".join(event.text for event in bench.heard(ToolOutput))


async def test_output_and_exit_code(bench):
    result = await bench.call("run_command", command="pwd; printf '\\033[31mred\\n' >&2; exit 3")
    assert result.output == f"{bench.workspace.resolve()}\nred\n[exit code 3]"
    assert (result.failed, result.exit_code) == (True, 3)
    assert await bench.says("run_command", command="true & wait") == "[exit code 0]"


async def test_no_input_no_terminal_and_no_keys(make, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("MINE", "kept")
    command = "cat; echo ${OPENAI_API_KEY:-none} $MINE; (exec 2>&-; : <$(echo /dev/tty)) || echo no terminal"
    assert await make().says("run_command", command=command) == "none kept\nno terminal"


async def test_a_timeout_ends_the_whole_group(bench):
    result = await bench.call("run_command", command=f"{STUBBORN_CHILD}; wait", timeout=0.5)
    assert (result.failed, result.exit_code) == (True, None)
    assert "Timed out after 0.5 s" in result.output
    assert not is_running(int(result.output.split()[0]))


async def test_output_is_live_and_cancelling_ends_the_whole_group(bench):
    task = asyncio.create_task(bench.call("run_command", command=f"{STUBBORN_CHILD}; wait"))
    await bench.until(lambda: live(bench))
    assert is_running(int(live(bench)))
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert not is_running(int(live(bench)))


@pytest.mark.parametrize("turns", [1, 2, 3, 4])
async def test_a_command_that_is_cancelled_as_it_starts_is_ended(turns, tmp_path, monkeypatch):
    started = []

    class Watched(subprocess.Popen):
        def __init__(self, *arguments, **options):
            super().__init__(*arguments, **options)
            started.append(self)

    monkeypatch.setattr(subprocess, "Popen", Watched)
    task = asyncio.create_task(run_shell(Command("sleep 600"), tmp_path, os.environ, print))
    for _ in range(turns):
        await asyncio.sleep(0)
    task.cancel()
    async with asyncio.timeout(30):
        await asyncio.wait([task])
        while not started or started[0].poll() is None:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
    assert task.cancelled() and started[0].stdin.closed


async def test_a_background_child_does_not_hang_the_call(bench):
    output = await bench.says("run_command", command=STUBBORN_CHILD)
    assert "background processes were stopped" in output
    assert not is_running(int(output.split()[0]))


def test_a_command_does_not_outlive_kill_9(tmp_path):
    os.mkfifo(tmp_path / "held")
    code = (
        "import asyncio, os; from dagtui.workspace.processes import Command, run_shell as run;"
        "asyncio.run(run(Command('exec >held; sleep 30 & echo up; wait; echo late'), '.', os.environ, print))"
    )
    with (
        subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path) as app,
        (tmp_path / "held").open() as held,
    ):
        assert held.readline() == "up\n"
        app.send_signal(signal.SIGKILL)
        assert held.read() == ""


async def test_a_flood_fills_neither_memory_nor_the_history(bench):
    await bench.says("run_command", command="true")
    tracemalloc.start()
    output = await bench.says("run_command", command="echo first; yes | head -c 100000000; echo last")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (output[:6], output[-5:]) == ("first\n", "\nlast")
    assert "100,000,011 bytes" in output
    assert len(output) <= 30_000
    assert peak < 5_000_000
    assert len(live(bench)) < 300_000
    assert live(bench).endswith("last\n")


@pytest.mark.parametrize("repeats", [50, 5000])
def test_no_cut_leaves_part_of_a_key(repeats):
    remember_secret(KEY)
    for shift in range(len(KEY)):
        kept = HeadAndTail(SizeLimit(200, 800))
        kept.add(f"{' ' * shift}{f'{KEY} ' * repeats}{' ' * shift}".encode())
        assert "sk-" not in kept.text()
        assert "def" not in kept.text()


async def test_a_key_that_comes_in_two_pieces_is_not_shown_live():
    remember_secret(KEY)
    shown = asyncio.Queue()
    output = LiveOutput(shown.put_nowait)
    output.add(f"key: {KEY[:12]}".encode())
    assert await shown.get() == "key: "
    output.add(f"{KEY[12:]}\n".encode())
    output.close()
    assert KEY[12:] not in await shown.get()


async def test_a_command_step_gets_its_item_and_results_as_data(make):
    bench, item = make("ask"), "$(touch pasted); 'x'"
    command = 'echo "$ITEM"; cd "$DAGTUI_RESULTS"; cat "list[1]" ..%2Fup %2E.; pwd >"$OLDPWD/where"'
    results = {"list[1]": "하나\n", "../up": "two\n", "..": "three\n"}
    result = await bench.step("a").run_step("call", command, item=item, results=results)
    assert result.output == f"{item}\n하나\ntwo\nthree\n"
    assert [path.name for path in bench.workspace.iterdir()] == ["where"]
    assert not os.access((bench.workspace / "where").read_text().strip(), os.F_OK)


async def test_an_id_too_long_for_a_file_name_is_found_by_its_beginning(bench):
    fits = "가" * 85
    results = {fits: "fits\n", fits + "[1]": "one\n", fits + "[2]": "two\n", "/" * 100: "slashes\n"}
    command = f'cd "$DAGTUI_RESULTS"; cat {fits} %2F*; cat {fits[:66]}~* | sort'
    result = await bench.step("a").run_step("call", command, item=None, results=results)
    assert result.output == "fits\nslashes\none\ntwo\n"


async def test_two_results_never_share_a_file(bench):
    result = await bench.step("a").run_step("call", "true", item=None, results={"a/b": "1", "a%2Fb": "2"})
    assert result.failed and 'step "a%2Fb" would take the file of another' in result.output


async def test_a_command_step_keeps_long_output_and_obeys_only_refusals(make):
    async def run(bench, command):
        return await bench.step("a").run_step("call", command, item=None, results={})

    assert (await run(make("ask"), "seq 20000")).output.split() == [str(n + 1) for n in range(20000)]
    assert "read-only" in (await run(make("read-only"), "touch f")).output
    denying = make(deny=("run_command:touch *",))
    assert (await run(denying, "true && touch f")).failed
    assert not list(denying.workspace.iterdir())
