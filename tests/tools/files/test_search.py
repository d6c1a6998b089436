import shutil
import unicodedata

import pytest

from dagtui.session.attachments import workspace_files
from dagtui.tools.files import converted_search
from dagtui.workspace.listing import scan
from tests.support.documents import paragraph, word


@pytest.fixture(autouse=True, params=["ripgrep", "walker"])
def scanner(request, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    if request.param == "walker":
        monkeypatch.setenv("PATH", str(tmp_path / "no-programs"))
    elif not shutil.which("rg"):
        pytest.skip("ripgrep is not installed")
    return request.param


@pytest.fixture
def project(bench):
    for name in (
        "a.py",
        "a.log",
        "build/b.py",
        "src/c.py",
        "src/gen.py",
        "src/deep/d.ts",
        ".ci/run",
        "한 글.md",
    ):
        bench.put(name, "a needle\r\n")
    bench.put(".gitignore", "*.log\nbuild/\n")
    bench.put("src/.gitignore", "gen.py\n")
    return bench


@pytest.mark.parametrize("git", [False, True])
async def test_ignore_files_hold_with_or_without_git(project, git):
    (project.workspace.parent / ".gitignore").write_text("*\n")
    if git:
        project.put(".git/HEAD", "needle")
    found = [".ci/run", "a.py", "src/c.py", "src/deep/d.ts", "한 글.md"]
    listed = (await project.says("list_files")).split("\n")
    assert listed == sorted([*found, ".gitignore", "src/.gitignore"])
    matches = await project.says("search_files", pattern="needle$")
    assert matches.split("\n") == [f"{name}:1:a needle" for name in found]


@pytest.mark.parametrize(
    ("path", "pattern", "listed"),
    [
        (".", "*.py", "a.py src/c.py"),
        (".", "**/*.{py,ts}", "a.py src/c.py src/deep/d.ts"),
        (".", "src/*.py", "src/c.py"),
        (".", "src/**/*.ts", "src/deep/d.ts"),
        (".", "src/deep/**", "src/deep/d.ts"),
        ("src", "deep/*", "src/deep/d.ts"),
        ("src", "src/*.py", "src/c.py"),
        (".", "{src,build}/*.py", "src/c.py"),
        ("src/**/*.ts", None, "src/deep/d.ts"),
        ("src", None, "src/.gitignore src/c.py src/deep/d.ts"),
        ("build", None, "build/b.py"),
    ],
)
async def test_patterns(project, path, pattern, listed):
    assert (await project.says("list_files", path=path, pattern=pattern)).split() == listed.split()


async def test_secrets_denied_files_and_links_out_are_left_out(make, tmp_path):
    bench = make(deny=("read_file:private/*",), allow=("search_files:.env",))
    for name in (".env", "keys/server.pem", "private/notes", ".env.example", "../outside/f"):
        bench.put(name, "TOKEN=1\n")
    (bench.workspace / "link").symlink_to(tmp_path / "outside")
    assert await bench.says("search_files", pattern="TOKEN") == ".env.example:1:TOKEN=1"
    assert await bench.says("search_files", pattern="TOKEN", path=".env") == ".env:1:TOKEN=1"
    for path in ("link", "keys/server.pem", "private"):
        await bench.refuses("search_files", pattern="TOKEN", path=path)


async def test_awkward_patterns(bench):
    bench.put("f", "first\ntotal(cart\n--files\n= 합계\n")
    bench.put("image", b"\0total(")
    assert await bench.says("search_files", pattern=r"= \p{Hangul}+") == "f:4:= 합계"
    assert await bench.says("search_files", pattern="(?i)^FIRST$", path="f") == "f:1:first"
    assert "one line" in await bench.refuses("search_files", pattern="first\ntotal")
    assert (await bench.says("search_files", pattern="total(")).endswith("plain text.]\nf:2:total(cart")
    assert await bench.says("search_files", pattern="--files") == "f:3:--files"
    assert "not a glob" in await bench.refuses("list_files", pattern="*.{py")


async def test_a_pattern_that_backtracks_for_ever_ends(bench, scanner):
    bench.put("f", "a" * 80 + "!\n")
    result = await bench.call("search_files", pattern="^(a|aa)+$")
    assert ("No matches" if scanner == "ripgrep" else "simpler pattern") in result.output


async def test_a_search_has_a_time_limit(project, monkeypatch):
    monkeypatch.setattr(scan, "TIMEOUT", 0)
    assert "took too long" in await project.refuses("search_files", pattern="needle")


async def test_the_finer_points_of_ignore_files(bench, tmp_path):
    bench.put("../config/git/ignore", "*.swp\n")
    bench.put(".git/info/exclude", "mine\n")
    bench.put(".gitignore", "# logs\r\n*.log\r\n!keep.log\r\n/top\r\nout/\r\n!out/x\r\ndoc/*\r\n!doc/a\r\n\\")
    bench.put("src/.gitignore", "!own.log\n")
    kept = ["doc/a", "keep.log", "lib/out", "src/own.log", "src/top"]
    for name in (*kept, "a.swp", "mine", "a.log", "top", "out/x", "doc/b", "src/b.log", "src/out/y"):
        bench.put(name, "needle")
    assert (await bench.says("search_files", pattern="needle")).split() == [f"{n}:1:needle" for n in kept]
    assert (await bench.says("list_files", path="src")).split() == ["src/.gitignore", *kept[3:]]


async def test_a_glob_in_place_of_a_path_narrows_a_search(project):
    assert await project.says("search_files", pattern="needle", path="src/*.py") == "src/c.py:1:a needle"


async def test_a_leading_slash_means_the_workspace_if_nothing_is_there(project):
    assert await project.says("search_files", pattern="a needle", path="/src/c.py") == "src/c.py:1:a needle"
    project.put(".env", "hidden")
    assert "hidden" not in await project.refuses("read_file", path="/.env")


async def test_a_wrong_path_suggests_the_right_one(project):
    for wrong in ("d.ts", "lib/d.ts", "/workspace/src/deep/d.ts"):
        assert (await project.refuses("read_file", path=wrong)).endswith("Nearest: src/deep/d.ts")
    assert (await project.refuses("edit_file", path="c.py", old="a", new="b")).endswith("Nearest: src/c.py")


def test_files_to_attach_come_shallowest_first(project):
    project.put(".env")
    assert workspace_files(project.workspace, 4) == [".gitignore", "a.py", "한 글.md", ".ci/run"]


async def test_too_much_is_cut_and_says_how_to_narrow(make):
    bench = make(limit=600)
    for number in range(210):
        bench.put(f"src/file{number}.txt", "needle\n" * 400)
    bench.put("README")
    assert (await bench.says("list_files")).startswith("README\nsrc/ (210 files)\n[211 files.")
    for output in (
        await bench.says("list_files", pattern="*.txt"),
        await bench.says("search_files", pattern="needle"),
    ):
        assert len(output) <= 600
        assert "Narrow" in output


@pytest.mark.parametrize(
    ("path", "glob", "found"),
    [
        (".", "*.py", "a.py src/c.py"),
        ("src", "deep/*", "src/deep/d.ts"),
        ("src", "src/*.{py,ts}", "src/c.py"),
    ],
)
async def test_a_glob_narrows_a_search_and_brings_back_nothing_ignored(project, full, path, glob, found):
    said = await full.says("search_files", pattern="NEEDLE", path=path, glob=glob, ignore_case=True)
    assert said.split("\n") == [f"{name}:1:a needle" for name in found.split()]


async def test_a_search_that_finds_nothing_names_its_glob(project, full):
    assert "No matches in files that match *.py" in await full.says(
        "search_files", pattern="NEEDLE", glob="*.py"
    )
    assert "cannot be negated" in await full.refuses("search_files", pattern="needle", glob="!*.py")


async def test_context_is_shown_as_grep_shows_it(full):
    full.put("a", "1\nhit\n3\nhit\n5\n6\n7\nhit\n")
    full.put("b", "hit\r\n\r\n3\r\n")
    full.put(".env", "hit\nsecret\n")
    expected = "a-1-1 a:2:hit a-3-3 a:4:hit a-5-5 -- a-7-7 a:8:hit -- b:1:hit b-2-"
    assert (await full.says("search_files", pattern="hit", context=1)).split("\n") == expected.split()


@pytest.mark.parametrize("rules", [".gitignore", ".git/info/exclude"])
async def test_a_repository_above_that_ignores_everything_hides_nothing(project, rules):
    (project.workspace.parent / ".git/info").mkdir(parents=True)
    (project.workspace.parent / rules).write_text("*\n!*/\n!run\n")
    project.put("src/e.log")
    assert await project.says("list_files", pattern="*.{py,log}") == "a.py\nsrc/c.py"
    assert await project.says("list_files", path="src") == "src/.gitignore\nsrc/c.py\nsrc/deep/d.ts"
    assert await project.says("search_files", pattern="needle", path="src/deep") == "src/deep/d.ts:1:a needle"


async def test_a_folder_whose_files_are_all_ignored_is_listed_when_it_is_named(bench):
    bench.put(".gitignore", "data/*\n")
    bench.put("data/a.csv")
    assert await bench.says("list_files") == ".gitignore"
    assert await bench.says("list_files", path="data") == "data/a.csv"


async def test_brackets_are_a_name_where_there_is_one_and_else_a_set(bench):
    for name in ("app/[user]/page.tsx", "app/u/page.tsx", "app/[user-id].tsx", "app/[[...all]]/a.tsx"):
        bench.put(name, "needle")
    for pattern, found in {
        "app/[user]/*": "app/[user]/page.tsx",
        r"app/\[user\]/*": "app/[user]/page.tsx",
        "[user-id].tsx": "app/[user-id].tsx",
        "**/[[...all]]/*.tsx": "app/[[...all]]/a.tsx",
        "app/[t-v]/*": "app/u/page.tsx",
    }.items():
        assert await bench.says("list_files", pattern=pattern) == found
    assert (
        await bench.says("search_files", pattern="needle", path="app/[user]/*")
        == "app/[user]/page.tsx:1:needle"
    )


async def test_a_glob_fits_names_that_look_the_same(bench):
    bench.put(name := unicodedata.normalize("NFD", "문서/회의록 9:30\u202fAM.txt"))
    for pattern in ("회의*", "문서/*", "회?록*", "* 9:30 AM.txt", "[가-힣]*.txt"):
        assert await bench.says("list_files", pattern=pattern) == name
    assert "No files" in await bench.says("list_files", pattern="보고*")
    bench.put(unicodedata.normalize("NFD", "café.txt"))
    assert "No files" in await bench.says("list_files", pattern="cafe*")


async def test_a_broken_link_named_git_leaves_ignore_files_in_force(bench):
    bench.put(".gitignore", "ignored.py\n")
    bench.put("ignored.py")
    bench.put("kept.py")
    (bench.workspace / ".git").symlink_to("nowhere")
    assert await bench.says("list_files", pattern="*.py") == "kept.py"


@pytest.mark.parametrize("column", [250, 480, 1998, 50_000])
async def test_a_long_line_is_shown_around_its_match(bench, column):
    bench.put("a.js", "short\n" + "가" * (column - 1) + "needle" + "y" * 5000 + "\n")
    found = await bench.says("search_files", pattern="(?i)NEEDLE")
    assert found == f"a.js:2:…{'가' * 100}needle{'y' * 194}… [column {column}]"


async def test_documents_and_other_encodings_are_searched_and_the_rest_is_counted(make, monkeypatch):
    bench, line = make(deny=("search_files:denied*",)), "서울 지점의 매출 보고"
    bench.put("a.txt", line)
    bench.put("b.csv", f"이름\r\n{line}\r\n".encode("cp949"))
    bench.put("c.txt", line.encode("utf-16"))
    for name in ("d.docx", "denied.docx", "ignored.docx"):
        bench.put(name, word(paragraph("Title") + paragraph(line)))
    bench.put("e.pdf", "%PDF-1.4 damaged")
    bench.put("f.bin", b"\0\1\2\3" * 99)
    bench.put(".gitignore", "ignored*\n")
    assert (await bench.says("search_files", pattern="매출")).split("\n") == [
        *(f"{place}:{line}" for place in ("a.txt:1", "b.csv:2", "c.txt:1", "d.docx:3")),
        "[1 file could not be read, and read_file says why: e.pdf]",
    ]
    assert await bench.says("search_files", pattern="Title", path="d.docx") == "d.docx:1:Title"
    monkeypatch.setattr(converted_search, "SECONDS_TO_CONVERT", -1)
    assert "[1 file not searched in time" in await bench.says("search_files", pattern="매출", path="d.docx")


async def test_a_document_with_no_extension_is_searched_and_a_lock_file_is_not_mentioned(bench):
    bench.put("download", word(paragraph("zebra")))
    bench.put("~$report.docx", b"\x05Owner\0\0")
    assert await bench.says("search_files", pattern="zebra") == "download:1:zebra"


async def test_rtf_is_read_and_searched_as_its_text(bench):
    bench.put("memo.rtf", r"{\rtf1\ansi{\fonttbl{\f0 Arial;}}\uc1\u54924?\u51032? {\strike old} price\par}")
    text = await bench.says("read_file", path="memo.rtf")
    assert text.startswith("회의 ~~old~~ price\n[Left out: pictures")
    assert await bench.says("search_files", pattern="회의|Arial") == "memo.rtf:1:회의 ~~old~~ price"
