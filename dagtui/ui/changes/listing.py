"""What the screen of changes lists: the steps that changed files, and the net change to each file."""

from msgspec import Struct

from dagtui.encoding import decode
from dagtui.figures import counted
from dagtui.session.diff import FilePatch, diff_notes, diff_of
from dagtui.session.undo import changes_of_step
from dagtui.settings.folders import Folders
from dagtui.state import RunState, StepState
from dagtui.state.changes import summarise
from dagtui.text import displayable

MOST_LINES, _LONGEST_LINE = 5_000, 1_000


class Author(Struct, frozen=True):
    """One step, or with no `step` the whole run. `state` says whether its changes are held or undone."""

    step: StepState | None
    round_number: int | None
    files: int
    state: str

    @property
    def step_id(self) -> str | None:
        return self.step.id if self.step else None

    @property
    def label(self) -> str:
        return self.step.spec.label if self.step else "All steps"

    @property
    def is_held(self) -> bool:
        return bool(self.step and self.step.unlanded)


class ChangedFile(Struct, frozen=True):
    """`kind` is A, D or M, as in git. `by` has the titles of the steps that changed it."""

    path: str
    kind: str
    added: int
    removed: int
    by: tuple[str, ...]
    state: str
    patch: bytes


def authors_of(run: RunState) -> list[Author]:
    """Give the whole run, and then each step that changed files or holds changes, in the plan's order."""
    undone, held = {event.seq for event in run.undone}, {each.record for each in run.held}
    found: list[Author] = []
    listed: set[int] = set()  # A later round has the changes of the steps that it keeps or takes over.
    for round_ in reversed(run.rounds):
        for step in reversed([*round_.steps.values(), *round_.set_aside.values()]):
            for holder in reversed([step, *step.children]):
                if (copy := holder.held) and copy.record in held:
                    held.remove(copy.record)
                    found.append(Author(holder, round_.number, copy.files, "held"))
            if step.held or not any(attempt.made() or attempt.shared for attempt in step.attempts()):
                continue
            changes = changes_of_step(run, step)[0]
            if (files := summarise(changes).count) and not listed >= (seqs := {e.seq for e in changes}):
                listed |= seqs
                found.append(Author(step, round_.number, files, _state_of(seqs, undone, run)))
    whole = _state_of({event.seq for event in run.made()}, undone, run)
    return [Author(None, None, summarise(run.made()).count, whole), *reversed(found)]


def _state_of(seqs: set[int], undone: set[int], run: RunState) -> str:
    return "partly undone" if seqs & run.partly.keys() else _in_words([seq in undone for seq in seqs])


def _in_words(undone: list[bool]) -> str:
    return "" if not any(undone) else "undone" if all(undone) else "partly undone"


def files_of(run: RunState, author: Author, folders: Folders) -> tuple[list[ChangedFile], list[str]]:
    """Give the files that an author changed, and notes on what is left out. This blocks."""
    diff, is_undone = diff_of(run, author.step_id, folders, author.round_number), run.undo_test()
    titles = {step.id: step.spec.label for round_ in run.rounds for step in round_.all_steps()}

    def described(file: FilePatch) -> ChangedFile:
        header, _, hunks = file.patch.partition(b"\nGIT binary patch\n")[0].partition(b"\n@@")
        kind = "A" if b"\nnew file mode" in header else "D" if b"\ndeleted file mode" in header else "M"
        by = tuple(titles.get(step, step) if step else "several steps at once" for step in file.steps)
        state = _in_words([is_undone(seq, file.path) for seq in file.sources])
        return ChangedFile(file.path, kind, hunks.count(b"\n+"), hunks.count(b"\n-"), by, state, file.patch)

    # The list of steps already shows which of them hold changes.
    notes = diff_notes(run, author.step_id, diff, author.round_number, with_held=False)
    return [described(file) for file in diff.files], notes


def hunks_of(file: ChangedFile, command: str) -> tuple[str, list[str]]:
    """Give a file's hunks, fit to show, and notes on what they do not show. `command` prints all of it."""
    text, is_binary, _ = file.patch.partition(b"\nGIT binary patch\n")
    header, start, hunks = text.partition(b"\n@@")
    lines = (start + hunks).strip(b"\n").split(b"\n", MOST_LINES) if start else []
    notes = ["This is a binary file."] if is_binary else []
    modes = dict(line.split(" mode ") for line in decode(header).split("\n") if line[3:9] == " mode ")
    if modes:
        notes.append(f"Its mode changed from {modes['old'][-3:]} to {modes['new'][-3:]}.")
    elif not (lines or notes):
        notes.append("This is an empty file.")
    if len(lines) > MOST_LINES:
        more = counted(lines.pop().count(b"\n") + 1, "line")
        notes.append(f"The last {more} of this diff are not shown. {command} prints all of it.")
    shown = displayable(decode(b"\n".join(lines))).split("\n")
    return "\n".join(line[:_LONGEST_LINE] + "…" * (len(line) > _LONGEST_LINE) for line in shown), notes
