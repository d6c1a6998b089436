import os
import re

import pytest

from dagtui.errors import DagtuiError
from dagtui.redaction import remember_secret
from dagtui.session.attachments import read_attachment, workspace_files


@pytest.mark.parametrize("saved", [b"a\nb\n", b"a\r\nb\r\n", b"\xef\xbb\xbfa\r\nb\n", b"a\rb\r"])
async def test_a_file_reads_the_same_however_it_was_saved(bench, saved):
    bench.put("f", saved)
    assert await bench.says("read_file", path="f") == "a\nb\n"


async def test_following_the_notes_reads_a_long_file_whole(make):
    bench, text = make(limit=1000), "".join(f"line {n}\n" for n in range(700))
    bench.put("f", text)
    read, offset = "", 1
    while offset:
        output = await bench.says("read_file", path="f", offset=offset)
        assert len(output) <= 1000
        piece, _, note = output.partition("\n[")
        read, offset = read + piece, note and re.search(r"offset=(\d+)", note)[1]
    assert read == text


async def test_a_huge_file_is_read_by_range_and_not_changed(bench):
    bench.put("log", b"x" * 11_000_000 + b"\nlast\n")
    assert "Line 1 is cut" in await bench.says("read_file", path="log")
    assert await bench.says("read_file", path="log", offset=2) == "last\n"
    assert "10 MB" in await bench.refuses("edit_file", path="log", old="last", new="")


async def test_a_key_is_hidden_before_a_line_is_cut(make):
    remember_secret("sk-cut-0123456789abcdef")
    bench = make(limit=1000)
    bench.put("f", "x" * 735 + " sk-cut-0123456789abcdef " + "y" * 100)
    assert "sk-cut" not in await bench.says("read_file", path="f")


async def test_errors_teach_the_next_move(bench):
    bench.put("src/cart.py", "one\n")
    bench.put("logo.png", b"\x89PNG\0\0")
    os.mkfifo(bench.workspace / "pipe")
    for arguments, said in [
        ({"path": "src/Carts.py"}, "Nearest: src/cart.py"),
        ({"path": "lib/x.py"}, "The workspace holds: logo.png, pipe, src/"),
        ({"path": "src"}, "is a folder"),
        ({"path": "src/cart.py", "offset": 9}, "only 1 line"),
        ({"path": "logo.png"}, "binary"),
        ({"path": "pipe"}, "not a regular file"),
    ]:
        assert said in await bench.refuses("read_file", **arguments)


def test_attachments(bench):
    bench.put("deep/note.md", b"\xef\xbb\xbfhi\r\n")
    bench.put("long.txt", "line\n" * 10_000)
    bench.put(".gitignore", "*.log\n")
    bench.put("a.log")
    bench.put(".env")
    assert workspace_files(bench.workspace, 9) == [".gitignore", "long.txt", "deep/note.md"]
    assert workspace_files(bench.workspace, 1) == [".gitignore"]
    assert read_attachment(bench.workspace, "deep/note.md").content == "hi\n"
    assert read_attachment(bench.workspace, "long.txt").content.endswith("offset=6001.]")
    with pytest.raises(DagtuiError, match="does not exist"):
        read_attachment(bench.workspace, "nothing")
