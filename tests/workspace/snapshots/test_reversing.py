"""Undo and redo of what commands changed: three-way, and whole or not at all."""

import itertools
import os
import random
import shutil
import signal
import sys
import threading
import time

import pytest

from dagtui import posix
from dagtui.commands import RedoChanges, UndoChanges
from dagtui.workspace.recorded_changes import ConversationStore, sources_among
from dagtui.workspace.snapshots.blobs import Blobs
from dagtui.workspace.snapshots.repository import Repository
from dagtui.workspace.undo import reverse_changes
from tests.support.project import project_in
from tests.support.scripted import prompt_of, tool

SOURCE = "import old\n\n\ndef main():\n    pass\n"
RENAME = "for f in *.py; do sed s/old/new/ $f > t; cat t > $f; done; rm t"


@pytest.fixture
def sources(project):
    return [project.put(f"{name}.py", SOURCE) for name in "abc"]


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new))


async def test_the_users_edits_elsewhere_in_a_file_stay_through_undo_and_redo(project, sources):
    a, b, _ = sources
    await project.run(a=[RENAME, lambda: edit(a, "pass", "between"), "echo '# more' > more"])
    edit(b, "pass", "afterwards")
    b.chmod(0o600)
    assert b"between" not in project.diff().patch
    result, started = project.tree(), time.time()
    assert (await project.undo("a")).report.startswith("Took back the changes to 4 files")
    assert [path.read_text() for path in sources] == [
        SOURCE.replace("pass", x) for x in ("between", "afterwards", "pass")
    ]
    assert all(path.stat().st_mtime > started - 0.1 for path in sources)
    assert (await project.undo()).report.startswith("Nothing to undo")
    await project.redo()
    assert project.tree() == result
    assert (await project.redo()).report == "Nothing to redo."


async def test_files_go_back_and_forth_one_at_a_time_in_any_order(project, sources):
    before, rng = project.tree(), random.Random(0)
    moved = "mkdir -p lib/deep; mv c.py lib/deep; echo x > lib/x"
    await project.run(a=[RENAME, moved], b=[tool("edit_file", path="a.py", old="pass", new="go")])
    after, paths = project.tree(), [file.path for file in project.diff().files]
    undone = set()
    for path in [*rng.choices(paths, k=10), *paths]:
        await (project.redo if path in undone else project.undo)(path=path)
        undone ^= {path}
        now, is_undone = project.tree(), project.session.run.undo_test()
        assert [now.get(p) for p in paths] == [(before if p in undone else after).get(p) for p in paths]
    assert {f.path for f in project.diff().files if is_undone(f.sources[0], f.path)} == undone
    await project.redo()
    assert project.tree() == after
    await project.undo("b", path="a.py")
    assert project.text("a.py") == SOURCE.replace("old", "new")
    for path in paths:
        await project.undo(path=path)
    assert project.tree() == before and not project.session.run.can_undo


async def test_one_conflict_leaves_all_of_a_rename_unless_it_is_partial(project, sources):
    before = project.tree()
    run = await project.run(a=[RENAME, tool("write_file", path="notes", content="Renamed.")])
    edit(sources[1], "new", "mine")
    result = project.tree()
    refused = await project.undo()
    assert (project.tree(), list(refused.refused), run.undone) == (result, ["b.py"], [])
    assert "Nothing was undone" in refused.report and "--partial" in refused.report

    assert (await project.undo(partial=True)).restored == ("a.py", "c.py", "notes")
    assert [change.path for change in project.session.run.changes] == ["b.py"]
    assert (await project.redo()).refused == {}
    assert project.tree() == result

    await project.undo(partial=True)
    edit(sources[1], "mine", "new")
    assert (await project.undo()).restored == ("b.py",)
    assert project.tree() == before and not project.session.run.can_undo


async def test_a_step_that_used_only_file_tools_goes_file_by_file_beside_one_that_goes_whole(
    project, sources
):
    project.put("x", SOURCE)
    writes = [tool("edit_file", path="x", old="old", new="new"), tool("write_file", path="y", content="y")]
    await project.run(a=[RENAME], b=["true", *writes])
    edit(project.folder / "x", "pass", "mine")
    undone = await project.undo()
    assert (undone.restored, list(undone.refused)) == (("a.py", "b.py", "c.py", "y"), ["x"])


@pytest.mark.parametrize("discard", ["cp a.py b.py", "rm b.py"])
async def test_a_users_edit_that_a_later_command_discarded_comes_back(project, sources, discard):
    await project.run(a=["sed s/old/new/ a.py > b.py", lambda: edit(sources[1], "pass", "mine"), discard])
    await project.undo()
    assert sources[1].read_text() == SOURCE.replace("pass", "mine")


async def test_a_new_folder_stays_while_it_holds_the_users_file(project):
    await project.run(a=["mkdir -p d/e; touch d/e/made"])
    project.put("d/mine")
    assert (await project.undo()).refused == {}
    assert set(project.tree()) == {"d", "d/mine"}


async def test_nothing_is_written_through_a_link_that_replaced_a_folder(project, tmp_path):
    project.put("d/f", "one")
    await project.run(a=["rm d/f"])
    (project.folder / "d").rmdir()
    (tmp_path / "elsewhere").mkdir()
    (project.folder / "d").symlink_to(tmp_path / "elsewhere")
    assert (await project.undo(partial=True)).refused == {"d/f": "its folder was replaced afterwards"}
    assert list((tmp_path / "elsewhere").iterdir()) == []


async def test_a_fault_or_an_edit_partway_through_puts_everything_back(project, sources, monkeypatch):
    await project.run(a=[RENAME])
    read = Blobs.read

    def save_in_the_editor(blobs, name):
        if sources[0].read_text() == SOURCE:
            edit(sources[2], "pass", "just saved")
        return read(blobs, name)

    monkeypatch.setattr(Blobs, "read", save_in_the_editor)
    assert list((await project.undo()).refused) == ["c.py"]
    assert all("new" in path.read_text() for path in sources) and "just saved" in sources[2].read_text()
    assert set(project.tree()) == {"a.py", "b.py", "c.py"}


def killed_at(count, work):
    """Do `work` in a child that gets SIGKILL at its `count`th change to the disk. Say whether it did."""
    if not (child := os.fork()):
        left = itertools.count(count - 1, -1)

        def hook(event, _):
            if event in ("os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.chmod") and not next(left):
                os.kill(os.getpid(), signal.SIGKILL)

        try:
            sys.addaudithook(hook)
            work()
        finally:
            os._exit(0)
    return os.WIFSIGNALED(os.waitpid(child, 0)[1])


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
async def test_an_undo_that_is_killed_at_any_moment_is_whole_or_absent_once_the_lock_is_taken(
    project, sources
):
    for name in ("was_folder/f", "was_file", "locked/f", "gone/deep/f"):
        project.put(name, name)
    (project.folder / "locked").chmod(0o555)
    before = project.tree()
    swaps = "rm -r was_* gone; touch was_folder; mkdir -m 555 was_file; ln -s a.py link"
    run = await project.run(a=[f"{RENAME}; {swaps}; echo 2 > locked/f"])
    result, halves = project.tree(), 0
    repository = Repository(project.folders, project.folder)
    store, made = (
        ConversationStore.of(project.folders, run.start.conversation, repository),
        sources_among(run.made()),
    )
    for count in itertools.count(1):
        if not killed_at(count, lambda: reverse_changes(store, made)):
            break
        halves += project.tree() not in (before, result)
        if count % 3 == 0:  # The mending is killed too.
            killed_at(count // 3, repository.mend)
        repository.mend()
        assert project.tree() == result
    assert halves > 10 and project.tree() == before


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("same_line", [False, True])
async def test_the_next_run_mends_a_killed_undo_and_keeps_what_the_user_did_since(
    project, sources, same_line
):
    run = await project.run(a=[RENAME])
    store = ConversationStore.of(
        project.folders, run.start.conversation, Repository(project.folders, project.folder)
    )
    for count in itertools.count(1):
        assert killed_at(count, lambda: reverse_changes(store, sources_among(run.made())))
        if sources[0].read_text() == SOURCE:
            break
        store.repository.mend()
    edit(sources[0], "old" if same_line else "pass", "mine")
    edited = sources[0].read_text()
    run = await project.run(a=[])
    assert sources[0].read_text() == (edited if same_line else edited.replace("old", "new"))
    named = [each for each in run.warnings if each.code == "NOT_PUT_BACK" and sources[0].name in each.message]
    assert len(named) == same_line


async def test_undo_waits_for_the_folders_lock(project, sources):
    run = await project.run(a=[RENAME])
    repository = Repository(project.folders, project.folder)
    store = ConversationStore.of(project.folders, run.start.conversation, repository)
    undoing = threading.Thread(target=reverse_changes, args=(store, sources_among(run.made())))
    with posix.wait_for_lock(repository.home.with_suffix(".lock")):
        undoing.start()
        undoing.join(0.1)
        assert undoing.is_alive() and sources[0].read_text() != SOURCE
    undoing.join()
    assert sources[0].read_text() == SOURCE


async def test_lost_contents_are_named_and_nothing_is_changed(project, sources):
    await project.run(a=[RENAME])
    for folder in project.folders.snapshots.glob("*/objects/??"):
        shutil.rmtree(folder)
    result = project.tree()
    assert "missing or damaged" in (await project.undo()).report
    assert project.tree() == result and set(project.diff().left_out) == {"a.py", "b.py", "c.py"}


async def test_the_next_run_is_told_of_an_undo_by_another_process_until_it_is_redone(
    project, sources, tmp_path
):
    run = await project.run(a=[RENAME])
    async with project_in(tmp_path, conversation=run.start.conversation) as other:
        await other.session.submit(UndoChanges(run.id))
        await project.run(a=[])
        assert (
            "undone" in (told := prompt_of(project.session.models.calls("plan")[-1])) and "a.py, b.py" in told
        )
        await other.session.submit(RedoChanges(run.id))
    await project.run(a=[])
    assert "undone" not in prompt_of(project.session.models.calls("plan")[-1])


async def test_deleting_a_conversation_deletes_its_snapshots_and_no_others(project, tmp_path):
    project.put("f", "original")
    first = await project.run(a=["echo forget this > private"])
    await project.undo()
    async with project_in(tmp_path) as other:
        second = await other.run(a=["echo changed > f"])
        project.session.history.delete(first.start.conversation)
        home = Repository(project.folders, project.folder).home
        kept = project.git("--git-dir", home, "cat-file", "--batch", "--batch-all-objects")
        assert b"forget this" not in kept and b"original" in kept
        await other.undo()
        assert project.text("f") == "original"
        other.session.history.delete(second.start.conversation)
        assert not home.exists()


async def test_a_deletion_during_another_conversations_command_takes_nothing_that_it_needs(project, tmp_path):
    project.put("f", "original")
    first = await project.run(a=["echo forget this > private", "rm private"])
    async with project_in(tmp_path) as other:
        await other.run(
            a=["true", lambda: project.session.history.delete(first.start.conversation), "echo 2 > f"]
        )
        await other.undo()
    home = Repository(project.folders, project.folder).home
    assert b"forget this" not in project.git("--git-dir", home, "cat-file", "--batch", "--batch-all-objects")
    assert project.text("f") == "original"
