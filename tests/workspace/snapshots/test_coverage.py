"""What snapshots cover, and that undo never harms what they do not."""

import os
import shutil
import time

import pytest

from dagtui import events as ev
from dagtui.state.changes import summarise
from dagtui.workspace.snapshots import coverage
from tests.support.project import project_in
from tests.support.scripted import prompt_of, tool


def changed(run):
    return set(summarise(run.made()).paths)


def aged(path):
    os.utime(path, (time.time() - 60,) * 2)


async def test_taking_a_folder_out_of_gitignore_does_not_let_undo_delete_it(project):
    project.put(".gitignore", "data/\n")
    project.put("data/deep/rows.csv", "1,2\n")
    project.put("notes/today", "mine")
    before = project.tree()
    run = await project.run(a=["echo notes/ > .gitignore"])
    assert changed(run) == {".gitignore"}
    assert "So these stay as commands left them: notes" in (await project.undo()).report
    assert project.tree() == before


async def test_what_was_moved_out_of_an_ignored_path_is_not_new(project):
    project.put(".gitignore", "local.ini\n/data/\n")
    aged(project.put("local.ini", "TOKEN=1"))
    aged(project.put("data/rows.csv", "1,2\n").parent)
    run = await project.run(a=["mv local.ini local.old; mv data rows; echo new > new"])
    assert changed(run) == {"new"}
    assert "local.old, rows" in (await project.undo()).report
    assert (project.text("local.old"), project.text("rows/rows.csv")) == ("TOKEN=1", "1,2\n")


async def test_a_new_file_that_reuses_an_ignored_files_inode_is_new(project):
    project.put(".gitignore", "*.log\n")
    aged(project.put("old.log", "x"))
    assert changed(await project.run(a=["rm old.log; echo new > new"])) == {"new"}


async def test_a_large_file_is_neither_new_nor_deleted_when_it_crosses_the_limit(project, monkeypatch):
    monkeypatch.setattr(coverage, "LARGEST_FILE", 10)
    project.put("shrinks", "x" * 11)
    project.put("grows", "x")
    run = await project.run(a=["echo x > shrinks; seq 99 > grows; mkfifo pipe", "echo y > shrinks"])
    assert changed(run) == {"shrinks"}
    report = (await project.undo()).report
    assert "files over 20 MB" in report and "left them: grows" in report
    assert project.text("shrinks") == "x\n"


async def test_git_decides_what_is_ignored_in_each_repository(project, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    project.put(tmp_path / "config/git/ignore", "*.swp\n")
    for name in ("build/tracked", "build/other", "nested/a.log", "nested/a.tmp", "a.log", "a.swp", "local"):
        project.put(name, "1")
    project.put("nested/.gitignore", "*.tmp\n")
    project.commit("nested")
    project.put(".gitignore", b"\xef\xbb\xbf*.log\r\nbuild/\r\n")
    project.commit()
    project.git("add", "-f", "build/tracked")
    project.git("rm", "-q", "--cached", "local")
    project.put(".git/info/exclude", "local\n")
    run = await project.run(a=["for f in build/* nested/a.* a.* local; do echo 2 > $f; done"])
    assert changed(run) == {"build/tracked", "nested/a.log"}


async def test_a_folder_below_its_repositorys_top_obeys_its_rules_and_gets_a_patch_that_applies(tmp_path):
    async with project_in(tmp_path / "top") as project:
        project.put("../.gitignore", "*.log\nhome/\n")
        project.put("a.txt", "one\n")
        project.commit("..")
        assert changed(await project.run(a=["echo two > a.txt; echo x > a.log"])) == {"a.txt"}
        await project.undo()
        project.put(tmp_path / "patch", project.diff().patch)
        project.git("apply", tmp_path / "patch")
        assert project.text("a.txt") == "two\n"


async def test_caches_are_no_change(project):
    made = "mkdir -p .cache/v __pycache__; echo '*' > .cache/.gitignore; touch .cache/v/x __pycache__/a.pyc"
    assert (await project.run(a=[made])).made() == []


async def test_a_file_tools_change_to_an_ignored_file_is_covered(project):
    project.put(".gitignore", "*.log\n")
    project.put("a.log", "one")
    before = project.tree()
    await project.run(a=["touch new", tool("edit_file", path="a.log", old="one", new="two")])
    await project.undo()
    assert project.tree() == before


async def test_dagtuis_own_folder_inside_the_workspace_is_not_covered(tmp_path):
    (tmp_path / "project/inner").mkdir(parents=True)
    (tmp_path / "home").symlink_to(tmp_path / "project/inner")
    async with project_in(tmp_path) as project:
        assert changed(await project.run(a=["echo 1 > one", "echo 2 > two"])) == {"one", "two"}


async def test_nothing_of_the_users_git_is_run_and_git_is_not_taken_from_the_folder(
    project, monkeypatch, tmp_path
):
    project.put("a.txt", "one\r\n")
    project.commit()
    mark = tmp_path / "ran"
    script = project.put("bin/git", f"#!/bin/sh\ntouch {mark}\ncat\n", 0o755)
    for key in ("core.fsmonitor", "core.pager", "filter.x.clean", "filter.x.smudge", "diff.external"):
        project.git("config", key, script)
    project.put(".gitattributes", "* filter=x text eol=lf\n")
    for hook in ("post-index-change", "reference-transaction"):
        shutil.copy(script, project.put(f".git/hooks/{hook}"))
    before = project.tree()
    monkeypatch.setenv("PATH", f"{script.parent}:{os.environ['PATH']}")
    monkeypatch.setenv("GIT_DIR", str(project.folder / ".git"))
    monkeypatch.setenv("GIT_INDEX_FILE", str(project.folder / ".git/index"))
    await project.run(a=["printf 'two\\r\\n' >> a.txt"])
    assert b"+two\r\n" in project.diff().patch
    await project.undo()
    assert project.tree() == before and not mark.exists()


@pytest.mark.parametrize("cause", ["more than 2 files", "git is not installed", "more than 2 GB"])
async def test_with_snapshots_off_there_is_one_warning_and_the_file_tools_are_covered(
    project, monkeypatch, cause
):
    if "git" in cause:
        monkeypatch.setattr("dagtui.workspace.snapshots.git.find_program", lambda *_: None)
    else:
        monkeypatch.setattr(coverage, "MOST_FILES" if "files" in cause else "MOST_NEW_BYTES", 2)
    for name in "xyz":
        project.put(name, "one")
    run = await project.run(a=["echo two > x", tool("edit_file", path="y", old="one", new="two"), "true"])
    assert [(warning.code, cause in warning.message) for warning in run.warnings] == [("SNAPSHOTS_OFF", True)]
    assert "commands are not covered" in (await project.undo()).report
    assert (project.text("x"), project.text("y")) == ("two\n", "one")
    await project.redo()
    assert project.text("y") == "two"


@pytest.mark.parametrize("pattern", ["customers/", "~/*/customers/"])
async def test_a_secret_or_denied_file_is_undone_but_never_shown_to_the_model(tmp_path, monkeypatch, pattern):
    monkeypatch.setenv("HOME", str(tmp_path))
    async with project_in(tmp_path, {"tools.deny": [f"read_file:{pattern}"]}) as project:
        for name in (".env", "customers/list"):
            project.put(name, "hunter2\n")
        before = project.tree()
        await project.run(
            a=["for f in .en* cust*/*; do cp $f t; echo more | cat t - | tee $f >/dev/null; done; rm t"]
        )
        assert len(project.heard(ev.FileChanged)) == 2
        assert "hunter2" not in prompt_of(project.session.models.calls("analysis")[0])
        assert "hunter2" not in "".join(map(ev.to_json, project.session.events))
        await project.undo()
        assert project.tree() == before


async def test_a_name_that_is_not_utf_8_is_undone(project):
    try:
        project.put(os.fsdecode(b"caf\xe9"), "one")
    except OSError:
        pytest.skip("this file system takes only UTF-8 names")
    before = project.tree()
    await project.run(a=["mv caf* moved"])
    await project.undo()
    assert project.tree() == before
