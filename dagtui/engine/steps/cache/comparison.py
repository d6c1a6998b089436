"""Comparing a cached entry with the folder as it is now."""

import re
from collections.abc import Mapping
from functools import partial

from dagtui.engine.result_cache import Entry, Read, Write, digest_of
from dagtui.engine.steps.attempt import Attempt
from dagtui.engine.steps.cache.key import limits_of
from dagtui.engine.steps.cache.sources import source_digests
from dagtui.engine.steps.named_files import small_files_named
from dagtui.engine.steps.trace import INSTRUCTIONS, NAMED_FILES, instructions_digest
from dagtui.text import one_line
from dagtui.tools.protocol import StepTools
from dagtui.workspace.digests import MISSING


class Stale(Exception):
    """The entry cannot be used. The message says why, as in "invoices/17.pdf changed"."""


def key_difference(then: Mapping[str, str], now: Mapping[str, str]) -> str:
    return (
        " and ".join([name for name in {**now, **then} if then.get(name) != now.get(name)][:3]) + " changed"
    )


def file_difference(name: str, then: str, now: str) -> str:
    return f"{name} {'is new' if then == MISSING else 'is gone' if now == MISSING else 'changed'}"


class Comparison:
    """It looks through the attempt's `tools`, so a hit shows nothing that the permissions now keep back."""

    def __init__(self, attempt: Attempt, tools: StepTools, entry: Entry) -> None:
        self._attempt, self._tools, self._entry = attempt, tools, entry
        self._written = {write.path for write in entry.writes}
        self._already_made: set[str] = set()

    async def writes_to_make(self) -> list[Write]:
        """Give the changes that a hit must make again, or raise `Stale`."""
        entry = self._entry
        if lifted := set(entry.limits).difference(limits_of(self._attempt.scope)):
            raise Stale(f"it ran under {min(lifted)}, which no longer holds it back")
        writes = [write for write in entry.writes if await self._is_to_be_made(write)]
        for read in entry.reads:
            await (self._compare_call(read) if read.path is None else self._compare_file(read, read.path))
        now = await source_digests(self._attempt, shared=True)
        for path in sorted({*now, *entry.sources} - self._written):
            if (then := entry.sources.get(path, MISSING)) != now.get(path, MISSING):
                raise Stale(file_difference(path, then, now.get(path, MISSING)))
        return writes

    async def _is_to_be_made(self, write: Write) -> bool:
        file = await self._tools.file_state("write_file", write.path)
        if file.name != write.path:
            raise Stale(f"{write.path} now leads to {file.name}")
        if file.digest == write.after:
            self._already_made.add(write.path)
            return False
        if file.digest != write.before or not write.kept:
            raise Stale(file_difference(write.path, write.after, file.digest))
        return True

    async def _compare_file(self, read: Read, path: str) -> None:
        file = await self._tools.file_state(read.tool, path)
        if read.refused:
            if file.allowed:
                raise Stale(f"it was refused {read.name}, which it may now use")
        elif read.tool == "read_file" and not file.allowed:
            raise Stale(f"it may not read {read.name} without asking")
        elif file.name != read.name:
            raise Stale(f"{path} now leads to {file.name}")
        elif file.digest != read.digest and read.name not in self._written:
            raise Stale(file_difference(read.name, read.digest, file.digest))

    async def _compare_call(self, read: Read) -> None:
        scope, arguments = self._attempt.scope, read.arguments
        if read.tool == INSTRUCTIONS:
            look = partial(instructions_digest, scope.survey, read.name)
            if await scope.cache.shared((INSTRUCTIONS, read.name), look) != read.digest:
                raise Stale(f"the instructions for {read.name} changed")
        elif read.tool == NAMED_FILES:
            names = await small_files_named(self._attempt, arguments["tokens"], self._own_files(read))
            if digest_of(names) != read.digest:
                raise Stale("the files that its task names changed")
        elif read.name not in self._already_made:  # A file that was missing then is the step's own now.
            view = (self._entry.view, self._attempt.assignee, read.tool, repr(arguments))
            call = partial(self._output_of, read)
            output = await (call() if read.tool == "read_result" else scope.cache.shared(view, call))
            if (output is None) != read.refused:
                raise Stale(f"the permissions for {_subject(read)} changed")
            if output is not None and digest_of(self._without_own_files(read, output)) != read.digest:
                raise Stale(f"{_subject(read)} changed")

    async def _output_of(self, read: Read) -> str | None:
        if not await self._tools.allows(read.tool, read.arguments):
            return None
        return (await self._tools.call("cache", read.tool, read.arguments)).output

    def _own_files(self, read: Read) -> set[str]:
        """Give the files that are there now only because the step went on to create them."""
        return self._already_made.intersection(read.created_later)

    def _without_own_files(self, read: Read, output: str) -> str:
        own = self._own_files(read)
        if not own or read.tool not in ("list_files", "search_files"):
            return output
        after_a_name = r":\d+:" if read.tool == "search_files" else "$"
        of_own_file = re.compile(f"(?:{'|'.join(map(re.escape, own))}){after_a_name}")
        return "\n".join(line for line in output.split("\n") if not of_own_file.match(line))


def _subject(read: Read) -> str:
    def given(name: str) -> str:
        return one_line(str(read.arguments.get(name) or "."), 80)

    match read.tool:
        case "list_files":
            return "the list of files" + ("" if given("path") == "." else f" in {given('path')}")
        case "search_files":
            return f"the matches of {given('pattern')}"
        case "read_result":
            return f"the result of {given('step')}"
    return f"the files near {read.name}"
