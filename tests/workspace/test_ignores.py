import random
import subprocess

from dagtui.workspace.listing import walker

LINES = [
    r"*",
    r"*/",
    r"*.py",
    r"*.log",
    r"a",
    r"a/",
    r"/a",
    r"b/",
    r"a/b",
    r"a/*",
    r"a/**",
    r"**/b",
    r"z",
    r"/z",
    r"a/**/z",
    r"**/",
    r"b/*",
    r"*.p[xy]",
    r"a/**/",
    r"/*",
    r"[!x].*",
    r"?.py",
    r"\z",
    r"#z",
    r"[",
]


def test_without_ripgrep_the_same_files_are_ignored_as_by_git(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    subprocess.run(["git", "init", "-q"], check=True)
    chance = random.Random(1)
    for number in range(120):
        case = tmp_path / str(number)
        for folder in ("", "a", "b", "a/b", "a/a", "b/c.py"):
            (case / folder).mkdir()
            for name in ("x.py", "y.log", "z"):
                (case / folder / name).touch()
        for folder in (case, case / "a"):
            lines = chance.choices(LINES, k=chance.randint(0, 4))
            (folder / ".gitignore").write_text("\n".join(chance.choice(["", "", "!"]) + n for n in lines))
    by_git = subprocess.check_output(["git", "ls-files", "--others", "--exclude-standard"], text=True).split()
    assert len(by_git) > 500
    assert sorted(walker.files(tmp_path)) == sorted(by_git)
