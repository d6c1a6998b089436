"""Many versions of one large file must not each take its whole size."""

import random

import pytest

from dagtui.events import Warned
from dagtui.history.stores import sizes
from dagtui.workspace.snapshots import blobs
from tests.support.workbench import Workbench

SIZE = 200_000  # of the file, once compressed


@pytest.fixture
def bench(tmp_path, monkeypatch):
    monkeypatch.setattr(blobs, "_MOST_LOOSE_BYTES", 3 * SIZE)
    bench = Workbench(tmp_path)
    bench.original = bench.put(
        "big", "0 first\n" + random.Random(1).randbytes(SIZE).hex("\n", 30)
    ).read_bytes()
    return bench


async def test_what_commands_changed_is_packed_as_differences(bench):
    for number in range(8):
        await bench.says("run_command", command=f"echo {number} >> big")
    await bench.end_steps()
    await bench.run.end_round()
    assert sizes(bench.folders)["snapshots and copies"] < 2 * SIZE
    bench.undo()
    assert (bench.workspace / "big").read_bytes() == bench.original


async def test_undo_leaves_no_whole_copy_of_each_edit(bench):
    for number in range(8):
        await bench.says("edit_file", path="big", old=f"{number} first", new=f"{number + 1} first")
    bench.undo()
    assert (bench.workspace / "big").read_bytes() == bench.original
    assert sum(sizes(bench.folders).values()) < 2 * SIZE
    assert bench.undo(redo=True).written == ("big",)


async def test_a_full_disk_is_named_by_its_folder_and_the_command_still_runs(bench, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(blobs, "write_whole", full)
    assert await bench.says("run_command", command="echo ran") == "ran"
    assert bench.heard(Warned)[0].message.endswith(f"No space left on device: {bench.folders.snapshots}")
