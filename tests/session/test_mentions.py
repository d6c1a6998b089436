from unicodedata import normalize

import pytest

from dagtui.session.mentions import read_mentions


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "work/src").mkdir(parents=True)
    (tmp_path / "notes").write_text("at home")
    (tmp_path / "work/f.py").write_text("".join(f"line {number}\n" for number in range(1, 31)))
    for name in ("a b.txt", "src/c.py", normalize("NFD", "회의록.txt"), "odd:3"):
        (tmp_path / "work" / name).write_text("text")
    return tmp_path / "work"


@pytest.mark.parametrize(
    ("text", "path", "content"),
    [
        *[(text, "a b.txt", "text") for text in (r"@a\ b.txt.", "@'a b.txt'", 'see @"a b.txt", then')],
        *[
            (f"@f.py{lines}", "f.py:10-11", "line 10\nline 11\n")
            for lines in (":10-11", "#L10-L11", ":10-11을")
        ],
        ("(@f.py:30)", "f.py:30-30", "line 30\n"),
        ('@"a b.txt":1', "a b.txt:1-1", "text"),
        ("@odd:3", "odd:3", "text"),
        ("`@~/notes`", "~/notes", "at home"),
        ("@회의록.txt를 요약해", "회의록.txt", "text"),
        ("What is in @src/?", "src/", "[A folder, with these files.]\nsrc/c.py"),
    ],
)
def test_a_path_is_attached_as_people_write_it(workspace, text, path, content):
    mentions = read_mentions(text, workspace)
    assert [(each.path, each.content) for each in mentions.attachments] == [(path, content)]
    assert not mentions.notices


def test_only_what_looks_like_a_path_gets_a_notice(workspace):
    text = f"Add @override and @app.get('/x'), mail me@f.py, @{'n' * 500}, see @gone.py:3, @lib/ and @'x y'"
    mentions = read_mentions(text, workspace)
    assert not mentions.attachments
    assert [notice.partition(" names")[0] for notice in mentions.notices] == ["@gone.py", "@lib/", "@x y"]
