"""Turning a completed attempt into an entry, or finding why it must not become one."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from dagtui.engine.context import evidence
from dagtui.engine.result_cache import Entry, Read, Write, digest_of
from dagtui.engine.steps.attempt import Attempt
from dagtui.engine.steps.cache.key import limits_of
from dagtui.engine.steps.cache.sources import source_digests
from dagtui.engine.steps.trace import Trace, is_untraced
from dagtui.events import ChangeKind, ChangesRecorded, TreeChanged
from dagtui.state import Heard, RunState, StepState
from dagtui.threads import abandonable
from dagtui.tools.registry import is_mcp_tool
from dagtui.workspace.digests import MISSING, digest_at, digest_of_contents
from dagtui.workspace.files import LARGEST_EDITABLE

_UNTRACED_CURE = (
    "If it should run every time, as a step that lists files should, give it cache = false. "
    'Otherwise name the files that it reads, as in sources = ["data/*.csv"], or write sources = [] for none.'
)


class NotCacheable(Exception):
    """The message says why, in words that follow "is not cached, because"."""


def require_traceable(step: StepState) -> None:
    """Raise unless all that the attempt has acted on so far can be compared in a later run."""
    tools = ["run_command"] if step.spec.run is not None else [use.tool for use in step.tool_uses]
    if step.spec.sources is None and (untraced := next(filter(is_untraced, tools), None)):
        what = "a command" if "command" in untraced and not is_mcp_tool(untraced) else untraced
        raise NotCacheable(f"dagtui cannot see what {what} reads. {_UNTRACED_CURE}")
    if "ask_user" in tools or any(isinstance(entry, Heard) for entry in step.log):
        raise NotCacheable("it spoke with you.")
    if step.progress.proposed:
        raise NotCacheable("it added steps.")
    if step.progress.messages and step.started is None:
        raise NotCacheable("it went on from an attempt that was cut off.")


async def entry_for(
    attempt: Attempt, trace: Trace, begun: Entry, known_outputs: Collection[str]
) -> tuple[Entry, dict[str, bytes]]:
    """Complete the entry that was `begun` before the attempt, and give the files that a hit would write.

    `known_outputs` are files that the step wrote in earlier runs. A command that writes the same contents
    again changes nothing that could be recorded, and a hit must still not pass over their loss.
    """
    scope, step = attempt.scope, attempt.step
    require_traceable(step)
    if trace.fault:
        raise NotCacheable(trace.fault)
    changed = _changed_files(step, trace)
    others = {*known_outputs, *_paths_changed_otherwise(step, scope.state)} - changed.keys()
    writes: list[Write] = []
    files: dict[str, bytes] = {}
    if changed or others:
        writes, files = await abandonable(lambda: _as_left(scope.survey.workspace, changed, others))
    now = await source_digests(attempt)
    for path in sorted({*now, *begun.sources} - changed.keys() - others):
        if now.get(path) != begun.sources.get(path):
            raise NotCacheable(f"its source {path} changed while it ran.")
    for path in others.intersection({*begun.sources, *trace.found}):
        was = begun.sources.get(path) or trace.found[path]
        if path not in known_outputs and any(w.path == path and w.after != was for w in writes):
            raise NotCacheable(f"{path} changed while it was in use.")
    view = trace.view
    entry = replace(
        begun,
        model=step.model,
        usage=step.usage,
        seconds=step.worked(scope.journal.clock()),
        reads=tuple({digest_of(read): read for read in _reads(trace, changed)}.values()),
        writes=tuple(writes),
        view=(view.profile, view.result_bytes, view.sees_images) if view else None,
        limits=limits_of(scope),
        record=tuple(evidence.tool_record(step)),
        addresses=tuple(evidence.addresses([step])),
    )
    return entry, files


def _changed_files(step: StepState, trace: Trace) -> dict[str, Write]:
    """Give the net change to each file. What earlier attempts left is part of the step's work too."""
    changed: dict[str, Write] = {}
    for change in (change for each in (*step.earlier, step) for change in each.changes):
        before, path = change.before or MISSING, change.path
        so_far = changed.get(path) or Write(path, before, before, trace.written.get(path, "write_file"))
        if so_far.after != before:
            so_far = replace(so_far, before=change.after)  # Something else changed it since.
        changed[path] = replace(so_far, after=change.after)
    for change in reversed(list({each.path: each for each in reversed(step.changes)}.values())):
        if trace.found.get(change.path, change.before or MISSING) != (change.before or MISSING):
            raise NotCacheable(f"{change.path} changed while it was in use.")
    # The trace has nothing of what an earlier attempt read, so its changes are required and never made again.
    for path in (change.path for each in step.earlier for change in each.changes):
        changed[path] = replace(changed[path], before=changed[path].after)
    return changed


def _paths_changed_otherwise(step: StepState, run: RunState) -> Iterator[str]:
    """Give what commands deleted, and what changed while they ran together with other steps' commands."""
    shared = [each for each in run.other_changes if each.seq in step.shared] if step.shared else []
    records = {each.record for each in shared}
    changes = [each for each in run.other_changes if each.record in records] if records else []
    for change in (*step.other_changes, *changes):
        if isinstance(change, ChangesRecorded):
            if change.unlisted:
                raise NotCacheable("its commands changed too many files to keep track of.")
            yield from change.uncovered
        elif isinstance(change, TreeChanged):
            if change.kind in (ChangeKind.LINK, ChangeKind.MODE):
                raise NotCacheable(f"a command changed the link or the mode of {change.path}.")
            yield change.path


def _as_left(
    root: Path, changed: dict[str, Write], others: Collection[str]
) -> tuple[list[Write], dict[str, bytes]]:
    """Read the files that the step changed. The `others` cannot be written again, so they must stay."""
    writes, files = [], {}
    for path, write in changed.items():
        contents = None
        with suppress(OSError):
            status = (root / path).stat()
            is_new_program = write.before == MISSING and status.st_mode & 0o111
            if write.before != write.after and status.st_size <= LARGEST_EDITABLE and not is_new_program:
                contents = files[path] = (root / path).read_bytes()
        if (digest_at(root / path) if contents is None else digest_of_contents(contents)) != write.after:
            raise NotCacheable(f"{path} changed after it was written.")
        writes.append(replace(write, kept=contents is not None))
    for path in sorted(others):
        digest = digest_at(root / path)
        writes.append(Write(path, digest, digest))
    return writes, files


def _reads(trace: Trace, changed: dict[str, Write]) -> Iterator[Read]:
    written = list(trace.written)
    for read, written_before in trace.reads:
        later = (path for path in written[written_before:] if path in changed)
        created = tuple(path for path in later if changed[path].before == MISSING)
        yield replace(read, created_later=created) if read.path is None else read
