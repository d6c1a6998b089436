"""A small project, random edits to it by steps and by its user, and what the folder must then hold.

Each edit leaves a mark of its own, so the folder alone shows which edits have reached it.
"""

import random
from dataclasses import dataclass

from tests.support.copies import edit, put, sh, write
from tests.support.scripted import step, tool

TEXTS = ("one.txt", "src/two.txt", "src/셋.txt")
# Steps add lines under the first two headings, and so conflict. The third is only the user's.
HEADINGS = ("# first", "# second", "# the user's")
NAMES = tuple(f"s{number}" for number in range(7))
KINDS = ("sed", "sed", "edit", "edit", "write", "binary", "delete", "rename", "mode", "link", "replace")


def _text(added):
    sections = (
        [heading, *added(heading), *(f"line {number} of {heading}" for number in range(5))]
        for heading in HEADINGS
    )
    return "".join(f"{line}\n" for section in sections for line in section)


def first_files():
    own = {
        f"old/{name}/{kind}": f"{name} {kind}\n" for name in NAMES for kind in ("delete", "rename", "mode")
    }
    return dict.fromkeys(TEXTS, _text(lambda _: ())) | own | {"latest": "nobody\n"}


@dataclass(frozen=True)
class Edit:
    """Making an edit twice is the same as making it once, so an agent that was cut off can begin again."""

    step: str
    kind: str
    text: str
    heading: str

    @property
    def line(self):
        return f"{self.step} {self.kind}"

    @property
    def old(self):
        return f"old/{self.step}/{self.kind}"

    @property
    def new(self):
        return f"new/{self.heading[2:]}/{self.step}-{self.kind}"

    def turns(self):
        """Yield an agent's tool calls, and take the result of each."""
        folder = f"mkdir -p {self.new.rpartition('/')[0]}"
        match self.kind:
            case "edit":
                if self.line not in (yield tool("read_file", path=self.text)):
                    yield edit(
                        self.text, f"\nline 0 of {self.heading}", f"\n{self.line}\nline 0 of {self.heading}"
                    )
            case "write" | "mend":
                if self.line not in (yield tool("read_file", path=self.new)):
                    yield write(self.new, self.line)
            case "sed":
                add = f'sed -i "/^{self.heading}/a {self.line}" {self.text}'
                yield sh(f"grep -q '{self.line}' {self.text} || {add}")
            case "binary":
                yield sh(rf"{folder}; printf '\0{self.line}' > {self.new}")
            case "delete":
                yield sh(f"rm -f {self.old}")
            case "rename":
                yield sh(f"{folder}; ! test -e {self.old} || mv {self.old} {self.new}")
            case "mode":
                yield sh(f"chmod 750 {self.old}")
            case "link":
                yield sh(f"{folder}; ln -sfn ../../one.txt {self.new}")
            case "replace":
                yield sh(f"echo {self.step} > latest")

    def is_in(self, files):
        if self.kind in ("sed", "edit"):
            return self.line in files[self.text]
        if self.kind in ("delete", "mode"):
            return files.get(self.old) != f"{self.line}\n"
        return self.new in files

    def make_in(self, files):
        """Do to a map of files what `turns` does to a folder. Lines under headings are added elsewhere."""
        match self.kind:
            case "write" | "mend":
                files[self.new] = self.line
            case "binary":
                files[self.new] = f"\0{self.line}"
            case "delete":
                del files[self.old]
            case "rename":
                files[self.new] = files.pop(self.old)
            case "mode":
                files[self.old] += "executable"
            case "link":
                files[self.new] = "-> ../../one.txt"
            case "replace":
                files["latest"] = f"{self.step}\n"


class Work:
    """The steps of one case. The user's edits are noted in `diary`, since they outlast a killed process."""

    def __init__(self, seed, root):
        rng = random.Random(seed)
        self.folder, self.diary = root / "project", root / "user's edits"
        self.first_steps = rng.randint(2, 5)
        self.edits, self.steps = {}, []
        for number, name in enumerate(NAMES):
            kinds = dict.fromkeys([rng.choice(KINDS[:4]), *rng.choices(KINDS, k=rng.randint(0, 3))])
            check = rng.choices([None, "true", "false", "mend"], [6, 2, 1, 2])[0]
            kinds = [*kinds, "mend"] if check == "mend" else kinds
            self.edits[name] = [
                Edit(name, kind, rng.choice(TEXTS), rng.choice(HEADINGS[:2])) for kind in kinds
            ]
            check = f"test -e {self.edits[name][-1].new}" if check == "mend" else check
            needs = [other for other in NAMES[:number] if rng.random() < 0.15]
            self.steps.append(step(name, *needs, **({"check": check} if check else {})))

    def edit_as_user(self, rng, headings=HEADINGS):
        """The user adds no line beside one of a step's, since undo then rightly refuses to part the two."""
        line, name, heading = f"user {rng.random()}", rng.choice([*TEXTS, "notes"]), rng.choice(headings)
        if name == "notes":
            put(self.folder, {(name := f"src/{line}"): line})
        else:
            lines = (self.folder / name).read_text().splitlines(keepends=True)
            section = lines[lines.index(f"{heading}\n") : lines.index(f"line 0 of {heading}\n")]
            heading = HEADINGS[-1] if any(each[:2] in NAMES for each in section) else heading
            lines.insert(lines.index(f"{heading}\n") + 1, f"{line}\n")
            # The save is one rename. A copy taken of a half-saved file would leave `sed` nothing to match.
            (draft := self.folder.with_name("draft")).write_text("".join(lines))
            draft.replace(self.folder / name)
        with self.diary.open("a") as diary:
            diary.write(f"{name}\t{heading}\t{line}\n")

    def files(self):
        """Give what the folder holds. Which of two lines under one heading comes first is left open."""
        found = {}
        for path in self.folder.rglob("*"):
            name = str(path.relative_to(self.folder))
            if path.is_symlink():
                found[name] = f"-> {path.readlink()}"
            elif path.is_file() and not name.startswith(".git/"):
                found[name] = path.read_text() + "executable" * (path.stat().st_mode & 0o777 == 0o750)
        for name in TEXTS:
            lines = found[name].splitlines(keepends=True)
            for heading in HEADINGS:
                added = slice(lines.index(f"{heading}\n") + 1, lines.index(f"line 0 of {heading}\n"))
                lines[added] = sorted(lines[added])
            found[name] = "".join(lines)
        return found

    def expected(self, landed):
        """Give what the folder must hold once these steps have landed, in this order."""
        files, edits = first_files(), [each for name in landed for each in self.edits[name]]
        added = {tuple(line.split("\t")) for line in self.diary.read_text().splitlines()}
        files |= {name: line for name, _, line in added if name not in TEXTS}
        added |= {(each.text, each.heading, each.line) for each in edits if each.kind in ("sed", "edit")}
        for name in TEXTS:
            files[name] = _text(lambda heading: sorted(e[2] for e in added if e[:2] == (name, heading)))  # noqa: B023
        for each in reversed(dict.fromkeys(reversed(edits))):
            each.make_in(files)
        return files

    def whole_steps(self):
        """Name the steps that are in the folder. It must hold those whole, the user's edits, and no more."""
        files = self.files()
        landed = [name for name, edits in self.edits.items() if edits[0].is_in(files)]
        landed.sort(key=lambda name: files["latest"] == f"{name}\n")
        self.require(landed)
        return set(landed)

    def require(self, landed):
        files, expected = self.files(), self.expected(landed)
        names = (name for name in {*files, *expected} if files.get(name) != expected.get(name))
        wrong = {name: (files.get(name), expected.get(name)) for name in names}
        assert not wrong, f"with {landed} landed, these files are not as expected: {wrong}"
