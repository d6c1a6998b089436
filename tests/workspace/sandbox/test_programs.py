"""Nothing that a confined command plants is run by dagtui itself."""

import os
import shutil
import subprocess

import pytest

from dagtui.workspace.sandbox.programs import find_program, program_environment, writable_folders


def plant(path, mark):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n: >{mark}\n")
    path.chmod(0o755)
    return path


@pytest.mark.parametrize(
    "folder", ["{root}/work/bin", "bin", "", "{root}/extra", "{root}/link", "{root}/work/out"]
)
def test_a_program_within_a_commands_reach_is_passed_over(tmp_path, monkeypatch, folder):
    for place in ("work/bin", "work", "extra", "elsewhere", "safe"):
        plant(tmp_path / place / "git", "mark")
    (tmp_path / "link").symlink_to("work/out")
    (tmp_path / "work/out").symlink_to("../elsewhere")
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setenv("PATH", f"{folder.format(root=tmp_path)}:{tmp_path}/safe")
    writable = writable_folders(tmp_path / "work", ["../extra"])
    assert shutil.which("git") != find_program("git", writable) == f"{tmp_path}/safe/git"
    assert program_environment(writable)["PATH"] == f"{tmp_path}/safe"


async def test_planted_programs_and_git_settings_are_not_run(own_machine, monkeypatch):
    machine, mark = own_machine, own_machine.outside / "ran"
    machine.put({"tests/key.pem": "sample"})
    machine.commit(".")
    monitor = plant(machine.workspace / "monitor", mark)
    machine.git("config", "core.fsmonitor", str(monitor))
    subprocess.run(["git", "ls-files"], cwd=machine.workspace, capture_output=True)
    mark.unlink()  # A plain call of git does run it.
    folders = [machine.workspace / ".venv/bin", machine.root / "extra"]
    for name in ("git", "rg", "bwrap", "nsenter", "rm"):
        for folder in folders:
            plant(folder / name, mark)
    monkeypatch.setenv("PATH", os.pathsep.join([*map(str, folders), os.environ["PATH"]]))
    bench = machine.bench(writable=("../extra",))
    assert await machine.says("cat tests/key.pem") == "sample"
    assert "monitor" in await bench.says("list_files")
    await machine.end_steps()
    assert not mark.exists()
