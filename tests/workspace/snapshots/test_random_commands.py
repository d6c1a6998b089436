"""After random commands, undo restores the tree byte for byte, redo the result, and the patch applies.

The tree includes the `.git` of the user's repository and of a nested one, so their indexes and refs are
compared too. DAGTUI_TEST_TREES=300 runs the long form.
"""

import os
import random
import stat
from shlex import quote

import pytest

from tests.support.project import git, project_in, whole_tree
from tests.support.scripted import tool

CASES = int(os.environ.get("DAGTUI_TEST_TREES", "6"))
RARE_SEEDS = (152, 171, 221, 234)  # In these a command empties or removes a folder that a file tool made.
NAMES = (
    "a.txt",
    "b.py",
    "보고서.md",
    "자료",
    "with space",
    "-dash",
    'quo"te',
    "new\nline",
    "lib",
    "src",
    "*",
)
MODES = (0o644, 0o600, 0o755, 0o640, 0o444, 0o4750, 0o666)
FOLDER_MODES = (0o755, 0o700, 0o2775, 0o555)
# Random commands leave these alone, or change them only in the ways that are written out below.
FIXED = (".gitignore", ".gitattributes", "shared.txt", "mine", "nested", "data", "notes")


def contents(rng):
    lines = [
        f"{rng.choice(['one', '둘', 'old name', ''])} {rng.randrange(9)}" for _ in range(rng.randrange(8))
    ]
    return rng.choice(
        [
            "\n".join([*lines, ""]).encode(),
            "\r\n".join([*lines, ""]).encode(),
            "\n".join(lines).encode("cp949"),
            b"\xef\xbb\xbf" + "\r\n".join(lines).encode(),
            b"\0" + rng.randbytes(rng.randrange(60)),
            b"",
        ]
    )


def printed(data):
    return "printf '" + "".join(f"\\{byte:03o}" for byte in data) + "'"


class RandomWork:
    """Gives turns that suit the folder as it then is. `users` is what the user has written meanwhile."""

    def __init__(self, rng, project):
        self.rng, self.project, self.users = rng, project, {}
        self._free_lines = {"step": [0, 1, 2, 3], "user": [8, 9, 10, 11]}

    def set_up(self):
        rng, put = self.rng, self.project.put
        put(".gitignore", "/data/\n")
        put(".gitattributes", "* text=auto eol=lf\n")
        put("shared.txt", "".join(f"line {number}\r\n" for number in range(12)))
        for folder in ("", "src/", "src/deep/", "nested/", "data/", "notes/"):
            for name in ("kept.txt", *rng.sample(NAMES[:3], 2)):
                put(folder + name, contents(rng), rng.choice(MODES))
        (self.project.folder / "src/empty").mkdir()
        (self.project.folder / "link").symlink_to("src")
        self.project.commit("nested")
        if rng.random() < 0.7:
            self.project.commit()
            put("staged.txt", "not committed\n")
            self.project.git("add", "staged.txt")

    def turn(self):
        if self.rng.random() < 0.3:
            self._as_the_user()
        if self.rng.random() < 0.2:
            return self._tool_call()
        if self.rng.random() < 0.2:
            return self._toggle_ignoring()
        return "; ".join(self._command() for _ in range(self.rng.randint(1, 4)))

    def _paths(self, kind):
        ignored = [line.strip("/") for line in self.project.text(".gitignore").split()]
        return sorted(
            path
            for path, (mode, _) in self.project.tree().items()
            if kind(mode) and ".git" not in path.split("/") and path.split("/")[0] not in (*ignored, "mine")
        )

    def _some(self, kind=bool):
        return "./" + self.rng.choice([path for path in self._paths(kind) if path not in FIXED] or ["absent"])

    def _new(self):
        folder = self.rng.choice([".", *self._paths(stat.S_ISDIR)])
        return f"./{folder}/{self.rng.choice(NAMES)}"

    def _command(self):
        rng = self.rng
        file, any_path, new = (quote(path) for path in (self._some(stat.S_ISREG), self._some(), self._new()))
        line = rng.choice(self._free_lines["step"]) + 1
        write = printed(contents(rng))
        return rng.choice(
            [
                f"{write} > {file}",
                f"{write} >> {file}",
                f"{write} > {new}",
                f"[ -f {file} ] && sed -i.bak 's/old name/new name/' {file} && rm {file}.bak",
                f"sed -i.bak '{line}s/line/step {rng.randrange(99)} line/' shared.txt; rm shared.txt.bak",
                f"mv {any_path} {new}",
                f"cp -pR {file} {new}",
                f"rm -rf {any_path}",
                f"rm -rf {any_path}; {write} > {any_path}",
                f"rm -rf {any_path}; mkdir {any_path} && {write} > {any_path}/inner",
                f"rm -rf {any_path}; ln -s {rng.choice(['nowhere', '/nowhere/at/all', '없음'])}/x {any_path}",
                f"ln -s {quote('../' * 20 + 'nowhere/x')} {new}",
                f"mkdir -p {new}/empty",
                f"[ -f {file} ] && chmod {rng.choice(MODES):o} {file}",
                f"[ -d {any_path} ] && chmod {rng.choice(FOLDER_MODES):o} {any_path}",
                # The size and the modification time stay as they were.
                f"[ -s {file} ] && cp -p {file} was && printf X 1<> {file}; touch -cr was {file}; rm -f was",
            ]
        )

    def _toggle_ignoring(self):
        rules = self.rng.sample(["/data/", "/notes/"], self.rng.randrange(3))
        return printed("".join(f"{rule}\n" for rule in rules).encode()) + " > .gitignore"

    def _tool_call(self):
        number = self.rng.randrange(1000)
        if self.rng.random() < 0.5:
            return tool("write_file", path=f"made{number % 3}/by/tool{number}", content=f"{number}\n")
        # Only a step whose commands changed a file is undone around the user's edits to the same file.
        edit = tool("edit_file", path="shared.txt", old="line 1\r\n", new=f"tool {number} line 1\r\n")
        return edit, tool("run_command", command=f"echo {number} >> edits")

    def _as_the_user(self):
        if self._free_lines["user"] and self.rng.random() < 0.6:
            line = f"line {self._free_lines['user'].pop()}\r".encode()
            path = self.project.folder / "shared.txt"
            path.write_bytes(path.read_bytes().replace(line, b"my " + line))
            self.users[line] = b"my " + line
        else:
            self.project.put(f"mine/{len(self.users)}", "mine")

    def with_the_users_edits(self, tree):
        mode, shared = tree["shared.txt"]
        for old, new in self.users.items():
            shared = shared if new in shared else shared.replace(old, new)
        mine = {path: entry for path, entry in self.project.tree().items() if path.split("/")[0] == "mine"}
        return tree | mine | {"shared.txt": (mode, shared)}


def as_a_patch_sees(tree):
    """A patch has no folders, and of a mode only whether the owner may run the file."""
    return {
        path: (stat.S_IFMT(mode), stat.S_ISREG(mode) and bool(mode & stat.S_IXUSR), data)
        for path, (mode, data) in tree.items()
        if data is not None and ".git" not in path.split("/") and path != ".gitattributes"
    }


def lay_out(files, folder):
    for name, (kind, executable, data) in files.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        if kind == stat.S_IFLNK:
            path.symlink_to(data)
        else:
            path.write_bytes(data)
            path.chmod(0o755 if executable else 0o644)


@pytest.mark.parametrize("seed", sorted({*range(CASES), *RARE_SEEDS}))
async def test_undo_redo_and_the_patch_after_random_commands(tmp_path, seed):
    rng = random.Random(seed)
    async with project_in(tmp_path, stored=False) as project:
        work, before = RandomWork(rng, project), {}
        work.set_up()

        def turns(name):
            return [lambda: before.update({name: project.tree()}), *[work.turn] * rng.randint(1, 4)]

        await project.run(**{name: turns(name) for name in "abc"})
        result = project.tree()

        if seed % 2:
            for name in "cba":
                assert (await project.undo(name)).refused == {}
                assert project.tree() == work.with_the_users_edits(before[name])
        else:
            assert (await project.undo()).refused == {}
        original = project.tree()
        assert original == work.with_the_users_edits(before["a"])

        for name in "abc" if seed % 3 == 0 else [None]:
            assert (await project.redo(name)).refused == {}
        assert project.tree() == result

        await project.undo()
        assert project.tree() == original

        # The user's edits are in lines 8 to 11, out of reach of the patch's context.
        lay_out(as_a_patch_sees(original), copy := tmp_path / "copy")
        if patch := project.diff().patch:
            git(copy, "apply", given=patch)
        assert as_a_patch_sees(whole_tree(copy)) == as_a_patch_sees(result)
