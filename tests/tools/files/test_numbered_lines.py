"""Reading and editing in the full profile."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dagtui.tools.files.editing import edited

TWENTY = "".join(f"line {number}\n" for number in range(1, 21))


def numbers(said):
    return [line.partition("\t")[0] for line in said.split("\n")[1:]]


async def test_lines_are_numbered_and_the_numbers_count_toward_the_limit(full, make):
    full.put("a", "\ufeff하나\r\n\r\n셋")
    assert await full.says("read_file", path="a") == "1\t하나\n2\t\n3\t셋"
    assert (await full.says("read_file", path="a", offset=2, limit=1)).startswith("2\t\n\n[More follows")
    full.put("b", "x\n" * 1000)
    said = await make(profile="full", size=1000).says("read_file", path="b")
    assert len(said) <= 1000 and said.endswith("143\tx\n\n[More follows: read on with offset=144.]")


@pytest.mark.parametrize("old", ["7\tline 7\n8\tline 8", "line 7\n8\tline 8", "     7\tline 7"])
async def test_an_edit_that_quotes_the_line_numbers_is_told_so(full, old):
    path = full.put("a", TWENTY)
    assert "holds read_file's line numbers" in await full.refuses("edit_file", path="a", old=old, new="")
    assert path.read_text() == TWENTY


async def test_numbers_that_are_in_the_file_are_edited_like_any_text(full):
    path = full.put("a.tsv", "1\tapple\n")
    await full.says("edit_file", path="a.tsv", old="1\tapple", new="2\tpear")
    assert path.read_text() == "2\tpear\n"


async def test_no_match_shows_the_nearest_lines(full):
    full.put("a", TWENTY.replace("line 9", "    total = price * count"))
    said = await full.refuses("edit_file", path="a", old="total = price*count", new="")
    assert said.endswith("7\tline 7\n8\tline 8\n9\t    total = price * count\n10\tline 10\n11\tline 11")


async def test_a_match_shows_the_lines_around_the_change(full):
    full.put("a", TWENTY)
    said = await full.says("edit_file", path="a", old="line 2\n", new="two\nmore\n")
    assert said == "Changed a (+2 -1 lines).\n1\tline 1\n2\ttwo\n3\tmore\n4\tline 3\n5\tline 4\n6\tline 5"
    said = await full.says("edit_file", path="a", old="line 20\n", new="new\n" * 100)
    assert numbers(said) == [*map(str, range(18, 25)), "…", *map(str, range(117, 121))]


async def test_an_edit_of_a_secret_file_shows_none_of_it(make):
    bench = make(profile="full", allow=("edit_file:.env",))
    bench.put(".env", "DEBUG=0\nPASSWORD=hunter2\n")
    assert await bench.says("edit_file", path=".env", old="=0", new="=1") == "Changed .env (+1 -1 lines)."


async def test_all_replaces_every_occurrence_and_is_undone(full):
    path = full.put("a", before := ("x = 1\r\n" + "pass\r\n" * 9) * 7)
    assert "occurs 7 times" in await full.refuses("edit_file", path="a", old="x = 1", new="")
    said = await full.says("edit_file", path="a", old="x = 1", new="y = 1\nz = 2", all=True)
    assert path.read_bytes().decode() == before.replace("x = 1", "y = 1\r\nz = 2")
    assert "Replaced 7 occurrences" in said and "45\ty = 1\n46\tz = 2" in said and "first 5" in said
    full.undo()
    assert path.read_bytes().decode() == before


async def test_all_refuses_to_blow_a_file_up(full):
    full.put("a", "x" * 50_000)
    assert "10 MB" in await full.refuses("edit_file", path="a", old="x", new="y" * 100_000, all=True)


TEXT = st.text("ab한\n", max_size=4)


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.lists(TEXT, min_size=2, max_size=4), TEXT.filter(bool), TEXT, st.sampled_from(["\n", "\r\n", "\r"]))
def test_all_is_str_replace_with_the_files_line_ends(between, old, new, end):
    text = old.join(between) + "\n"
    edit = edited(text.replace("\n", end).encode(), old, new, "a", every=True, numbered=True)
    assert edit.contents.decode() == text.replace(old, new).replace("\n", end)


async def test_a_resumed_step_must_read_again_before_it_overwrites(full):
    path = full.put("a", "one\n")
    await full.says("read_file", path="a")
    full.new_run()
    assert "Read it first" in await full.refuses("write_file", path="a", content="two\n")
    await full.says("read_file", path="a")
    await full.says("write_file", path="a", content="two\n")
    assert path.read_text() == "two\n"
