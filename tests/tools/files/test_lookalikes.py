"""Names and texts that look the same and are not."""

from unicodedata import normalize

import pytest

from dagtui.redaction import remember_secret

STORED = normalize("NFD", "문서/회의록.txt")


@pytest.mark.parametrize(
    ("stored", "asked"),
    [(STORED, "문서/회의록.txt"), ("문서/회의록.txt", STORED), ("at 9\u202fAM.txt", "at 9 AM.txt")],
)
async def test_a_name_that_looks_the_same_is_the_same_file(bench, stored, asked):
    file = bench.put(stored, "one")
    assert await bench.says("read_file", path=asked) == "one"
    await bench.says("write_file", path=asked, content="two")
    assert [(path, path.read_text()) for path in bench.workspace.rglob("*.txt")] == [(file, "two")]


async def test_a_new_file_goes_into_the_folder_that_looks_the_same(bench):
    file = bench.put(STORED)
    await bench.says("write_file", path="문서/new.txt", content="x")
    assert list(bench.workspace.iterdir()) == [file.parent]


@pytest.mark.parametrize(
    ("rule", "stored"),
    [
        ("문서/", STORED),
        (normalize("NFD", "*/회의*"), "문서/회의록.txt"),
        ("app/[user]/*", "app/[user]/a.txt"),
    ],
)
async def test_a_deny_rule_holds_for_every_spelling(make, rule, stored):
    bench = make(deny=(f"read_file:{rule}",))
    bench.put(stored, "needle")
    for form in ("NFC", "NFD"):
        assert "Denied" in await bench.refuses("read_file", path=normalize(form, stored))
    assert "No matches" in await bench.says("search_files", pattern="needle")


@pytest.mark.parametrize(
    ("held", "old", "said"),
    [
        ("price:\u00a010", "price: 10", "the file has U+00A0 (no-break space)"),
        ("price: 10", "price:\u00a010", "old has U+00A0 (no-break space)"),
        ("it\u2019s", "it's", "the file has U+2019 (right single quotation mark)"),
        ("user\u200bname", "username", "the file has U+200B (zero width space)"),
        ("\tcc main.c", "    cc main.c", "the file has U+0009 (tab)"),
        (STORED, "회의록", "the file stores its letters decomposed (NFD)"),
    ],
)
async def test_an_edit_that_only_looks_right_is_told_the_character(bench, held, old, said):
    bench.put("a.txt", f"first\n{held}\n")
    refusal = await bench.refuses("edit_file", path="a.txt", old=old, new="x")
    assert f"Line 2 only looks the same: {said}" in refusal


async def test_a_change_of_line_ends_alone_is_told_how_to_make_it(bench):
    file = bench.put("a.txt", "a\r\nb\r\n")
    await bench.says("read_file", path="a.txt")
    assert "already holds" in await bench.says("write_file", path="a.txt", content="a\r\nb\r\n")
    assert "line ends" in await bench.says("edit_file", path="a.txt", old="a\r\n", new="a\n")
    said = await bench.says("write_file", path="a.txt", content="a\nb\n")
    assert "line ends" in said and file.read_bytes() == b"a\r\nb\r\n"
    await bench.says("run_command", command=said.split("`")[1].replace("FILE", "a.txt"))
    assert file.read_bytes() == b"a\nb\n"


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("write_file", {"path": "a.ini", "content": "key=[key hidden]\nport=2\n"}),
        ("write_file", {"path": "copy.ini", "content": "key=[key hidden]\n"}),
        ("edit_file", {"path": "a.ini", "old": "port=1", "new": "spare=[key hidden]"}),
        ("run_command", {"command": "echo 'key=[key hidden]' > a.ini"}),
    ],
)
async def test_the_mark_of_a_hidden_key_is_not_written_in_its_place(bench, tool, arguments):
    remember_secret("sk-0123456789")
    file = bench.put("a.ini", text := "key=sk-0123456789\nport=1\n")
    assert "[key hidden]" in await bench.says("read_file", path="a.ini")
    assert "edit_file" in await bench.refuses(tool, **arguments)
    assert list(bench.workspace.iterdir()) == [file] and file.read_text() == text


async def test_a_text_may_speak_of_the_mark(bench):
    remember_secret("sk-0123456789")
    await bench.says("write_file", path="a.md", content="We print [key hidden].")
    await bench.says("read_file", path="a.md")
    edit = {"path": "a.md", "old": "We", "new": "[key hidden] is what we"}
    await bench.refuses("edit_file", **edit)
    await bench.says("edit_file", **edit)
