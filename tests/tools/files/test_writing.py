import asyncio
import os
import random
import re
import threading

import pytest

from dagtui.events import FileChanged
from dagtui.redaction import remember_secret
from dagtui.workspace.diffs import diff
from tests.support.workbench import tree

BOM = b"\xef\xbb\xbf"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"a\nb\nc\nd", b"a\nx\ny\nz\nd"),
        (BOM + b"a\r\nb\r\nc\r\nd\r\n", BOM + b"a\r\nx\r\ny\r\nz\r\nd\r\n"),
        (b"a\nb\r\nc\nd\n", b"a\nx\r\ny\r\nz\nd\n"),
        (b"a\rb\rc\r", b"a\rx\ry\rz\r"),
        (b"caf\xe9\nb\nc\n", b"caf\xe9\nx\ny\nz\n"),
    ],
)
async def test_an_edit_keeps_every_other_byte_and_the_mode(bench, before, after):
    path = bench.put("f", before)
    path.chmod(0o751)
    await bench.says("edit_file", path="f", old="b\nc", new="x\ny\nz")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (after, 0o751)


async def test_a_rewrite_keeps_the_mark_the_line_ends_and_links(bench):
    path = bench.put("f", BOM + b"a\r\n")
    (bench.workspace / "link").symlink_to("f")
    await bench.says("read_file", path="f")
    await bench.says("write_file", path="link", content="x\ny\n")
    assert path.read_bytes() == BOM + b"x\r\ny\r\n"
    assert (bench.workspace / "link").is_symlink()


async def test_a_failed_edit_shows_the_way(bench):
    bench.put("f", "import os\n\ndef total(cart):\n\treturn sum(cart)\nx = 1\nx = 1\naaa\n")
    near = await bench.refuses("edit_file", path="f", old="def total(cart):\n    return sum(cart)", new="")
    assert near.endswith("line 3. Quote it exactly:\ndef total(cart):\n\treturn sum(cart)")
    assert "2 times in f, first at lines 5 and 6" in await bench.refuses(
        "edit_file", path="f", old="x =", new=""
    )
    assert "2 times" in await bench.refuses("edit_file", path="f", old="aa", new="")
    assert "old is empty" in await bench.refuses("edit_file", path="f", old="", new="x")


async def test_only_what_was_read_may_be_overwritten(bench):
    path = bench.put("f", "one\ntwo\n")
    await bench.says("read_file", step="other", path="f")
    assert "not read it" in await bench.refuses("write_file", path="f", content="x")
    await bench.says("read_file", path="f")
    path.write_text("one\ntwo\nthe user's\n")
    await bench.says("edit_file", path="f", old="one", new="1")
    assert "Read it again" in await bench.refuses("write_file", path="f", content="x")
    assert await bench.says("read_file", path="f") == "1\ntwo\nthe user's\n"
    await bench.says("write_file", path="f", content="x")
    await bench.says("write_file", path="f", content="y")


async def test_parallel_writers_lose_nothing(bench):
    path = bench.put("f", "".join(f"<{n}>\n" for n in range(20)))
    edits = [bench.says("edit_file", step=f"s{n}", path="f", old=f"<{n}>", new=f"[{n}]") for n in range(20)]
    await asyncio.gather(*edits)
    assert path.read_text() == "".join(f"[{n}]\n" for n in range(20))
    assert bench.undo().written == ("f",)
    writes = [bench.call("write_file", step=f"s{n}", path="new", content=str(n)) for n in range(5)]
    [winner] = [n for n, result in enumerate(await asyncio.gather(*writes)) if not result.failed]
    assert (bench.workspace / "new").read_text() == str(winner)


async def test_the_users_save_in_the_middle_of_a_write_wins(bench, monkeypatch):
    path = bench.put("f", "one")
    monkeypatch.setattr(os, "fsync", lambda _: path.write_text("the user's"))
    assert "changed since" in await bench.refuses("edit_file", path="f", old="one", new="two")
    assert [each.read_text() for each in bench.workspace.iterdir()] == ["the user's"]


async def test_a_full_disk_leaves_things_as_they_were(bench, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    said = await bench.refuses("write_file", path="new/f", content="x")
    assert re.search(r"the copy that undo needs cannot be kept in /\S+/backups: its disk is full", said)
    assert tree(bench.workspace) == {}


async def test_a_write_that_is_cancelled_halfway_is_recorded(bench, monkeypatch):
    halfway, go_on = threading.Event(), threading.Event()
    monkeypatch.setattr(os, "fsync", lambda _: (halfway.set(), go_on.wait()))
    task = asyncio.create_task(bench.call("write_file", path="f", content="x"))
    await asyncio.to_thread(halfway.wait)
    task.cancel()
    asyncio.get_running_loop().call_soon(lambda: (task.cancel(), go_on.set()))
    with pytest.raises(asyncio.CancelledError):
        await task
    assert [change.path for change in bench.heard(FileChanged)] == ["f"]


def test_applying_a_diff_gives_the_new_file():
    chance = random.Random(5)
    for _ in range(400):
        old = chance.choices("abc", k=chance.randrange(25))
        new = list(old)
        for _ in range(chance.randrange(1, 4)):
            at = chance.randint(0, len(new))
            new[at : at + chance.randrange(3)] = chance.choices("abx", k=chance.randrange(3))
        shown = diff("f", *("".join(f"{line}\n" for line in lines).encode() for lines in (old, new)))
        patched, at = [], 0
        for line in shown.text.splitlines()[2:]:
            if header := re.match(r"@@ -(\d+),(\d+)", line):
                start = int(header[1]) - (header[2] != "0")
                patched, at = patched + old[at:start], start
                continue
            if line[0] != "+":
                assert old[at] == line[1:]
                at += 1
            if line[0] != "-":
                patched.append(line[1:])
        assert patched + old[at:] == new
        assert shown.added - shown.removed == len(new) - len(old)


async def test_a_hidden_key_is_not_overwritten_by_its_stand_in(bench):
    remember_secret("sk-kept-0123456789abcdef")
    path = bench.put("config.py", "KEY = 'sk-kept-0123456789abcdef'\n")
    await bench.says("read_file", path="config.py")
    assert "would be lost" in await bench.refuses(
        "write_file", path="config.py", content="K = '[key hidden]'"
    )
    assert "sk-kept" in path.read_text()


async def test_rewriting_a_file_that_was_cut_short_is_questioned_once(make):
    bench = make(limit=500)
    path = bench.put("long", "line\n" * 60)
    start = (await bench.says("read_file", path="long")).partition("[")[0]
    assert "rest would be lost" in await bench.refuses("write_file", path="long", content=start)
    assert path.read_text() == "line\n" * 60
    await bench.says("write_file", path="long", content="meant\n")
    assert path.read_text() == "meant\n"


async def test_an_edit_that_matches_nothing_shows_a_short_file_whole(bench):
    bench.put("short", "one\ntwo\n")
    bench.put("long", "one\ntwo\n" * 1000)
    short, long = [await bench.refuses("edit_file", path=p, old="zzz", new="y") for p in ("short", "long")]
    assert "one\ntwo" in short and "one" not in long
