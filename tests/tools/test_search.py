import pytest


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
    bench.put("f", "a" * 60 + "!\ntotal(cart\n--files\n")
    assert "No matches" in await bench.says("search_files", pattern="^(a+)+$")
    assert (await bench.says("search_files", pattern="total(")).endswith("plain text.]\nf:2:total(cart")
    assert await bench.says("search_files", pattern="--files") == "f:3:--files"
    assert "not a glob" in await bench.refuses("list_files", pattern="*.{py")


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
