import shutil

from tests.support.workbench import tree


async def test_a_run_is_undone_byte_for_byte_and_twice_is_harmless(bench):
    bench.put("run.sh", b"\xef\xbb\xbfone\r\ntwo\n").chmod(0o750)
    (bench.workspace / "empty").mkdir()
    before = tree(bench.workspace)
    await bench.says("edit_file", path="run.sh", old="one", new="1")
    await bench.says("edit_file", step="b", path="run.sh", old="two", new="2")
    await bench.says("write_file", path="empty/made/deep/a", content="a")
    await bench.says("write_file", step="b", path="empty/made/b", content="b")
    undone = bench.undo()
    assert tree(bench.workspace) == before
    assert len(undone.written) == 3
    assert (bench.undo().written, bench.undo().refused) == ((), {})
    backups = bench.folders.backups("talk")
    assert {path.stat().st_mode & 0o077 for path in (backups, *backups.iterdir())} == {0}


async def test_steps_are_undone_from_the_last_writer_back(bench):
    path = bench.put("f", "one two")
    await bench.says("edit_file", path="f", old="one", new="1")
    await bench.says("edit_file", step="b", path="f", old="two", new="2")
    assert bench.undo("a").refused == {"f": "it was changed afterwards"}
    bench.undo("b")
    assert path.read_text() == "1 two"
    await bench.says("edit_file", step="c", path="f", old="two", new="II")
    bench.undo()
    assert path.read_text() == "one two"


async def test_the_users_work_is_never_undone(bench):
    between, deleted = bench.put("between", "one"), bench.put("deleted", "one")
    for name in ("between", "deleted"):
        await bench.says("edit_file", path=name, old="one", new="two")
    between.write_text("two, and mine")
    deleted.unlink()
    await bench.says("edit_file", path="between", old="two", new="three")
    await bench.says("write_file", path="made/after", content="x")
    await bench.says("write_file", path="made/untouched", content="x")
    bench.put("made/after", "mine")
    undone = bench.undo()
    assert (undone.written, set(undone.refused)) == (
        ("made/untouched",),
        {"between", "deleted", "made/after"},
    )
    assert between.read_text() == "three, and mine"


async def test_a_lost_copy_is_said(bench):
    path = bench.put("f", "one")
    await bench.says("edit_file", path="f", old="one", new="two")
    shutil.rmtree(bench.folders.backups("talk"))
    assert "missing" in bench.undo().refused["f"]
    assert path.read_text() == "two"
