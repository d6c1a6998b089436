"""One attempt's use of the cache: looking for a result before the work, and storing one after it."""

from collections.abc import Sequence
from contextlib import aclosing

import msgspec
from msgspec.structs import replace

from dagtui.engine.prompts.profiles import PROFILES
from dagtui.engine.result_cache import Entry, Stored, Write, digest_of
from dagtui.engine.steps.agent_step import role_of, skill_folders
from dagtui.engine.steps.attempt import Attempt, StepFailed
from dagtui.engine.steps.cache.comparison import Comparison, Stale, key_difference
from dagtui.engine.steps.cache.key import group_of, key_of
from dagtui.engine.steps.cache.recording import NotCacheable, entry_for, require_traceable
from dagtui.engine.steps.cache.sources import source_digests
from dagtui.engine.steps.isolation import copy_for
from dagtui.engine.steps.landing import Landing
from dagtui.engine.steps.step_check import StepCheck
from dagtui.engine.steps.tools.read_result import ReadResult
from dagtui.events import CacheHit, CacheMissed, CopyChanged, StepsReset, StepStarted, StepStatus
from dagtui.redaction import may_hold_key, redact
from dagtui.text import one_line
from dagtui.tools.protocol import Isolated, StepScope, StepTools


class StepCache:
    """Only a step with `cache` has a `trace`. For an attempt without one, this does nothing."""

    def __init__(self, attempt: Attempt) -> None:
        self._attempt, self._cache = attempt, attempt.scope.cache
        self._earlier: Sequence[Stored] = ()
        self._begun: Entry | None = None

    async def reuse(self) -> str | None:
        """Give an earlier run's result, with its changes made and its check passed, or None for a miss."""
        attempt, step = self._attempt, self._attempt.step
        if attempt.trace is None:
            return None
        try:
            require_traceable(step)
            if step.unlanded:
                raise NotCacheable("it went on from the changes that an earlier attempt held.")
        except NotCacheable as fault:
            self._say_not_cached(fault)
            return None
        key, item = await key_of(attempt, role_of(attempt)), digest_of(step.item)
        self._earlier = await self._cache.entries(group_of(attempt), item)
        if self._earlier and attempt.scope.settings.run.cache and not self._is_to_run_afresh():
            try:
                return await self._first_hit(key)
            except Stale as stale:
                if written := step.unlanded:  # The agent must not go on from an entry that was turned down.
                    attempt.emit(CopyChanged(*attempt.address, written.record, 0))
                attempt.emit(CacheMissed(*attempt.address, one_line(str(stale), 300)))
        sources = await source_digests(attempt)
        self._begun = Entry(key=key, item=item, result="", run=attempt.scope.state.id, sources=sources)
        return None

    async def keep(self, result: str | None) -> None:
        """Store the result of the attempt that followed a miss."""
        attempt = self._attempt
        if attempt.trace is None or self._begun is None or result is None:
            return
        ran_commands = any(use.tool == "run_command" for use in attempt.step.tool_uses)
        outputs = {write.path for _, entry in self._earlier[:1] for write in entry.writes if ran_commands}
        try:
            begun = replace(self._begun, result=result)
            entry, files = await entry_for(attempt, attempt.trace, begun, outputs)
            encoded = _encoded(entry, files)
        except NotCacheable as fault:
            self._say_not_cached(fault)
        else:
            await self._cache.add(group_of(attempt), digest_of(entry.key), encoded, files)

    def _is_to_run_afresh(self) -> bool:
        """Whoever retries a completed step wants new work. A step that has missed need not look again."""
        step = self._attempt.step
        return any(each.status is StepStatus.COMPLETED or each.cache_miss for each in step.earlier)

    async def _first_hit(self, key: dict[str, str]) -> str:
        """Try the entries for this key, the newest first. If none will do, raise the newest one's reason."""
        attempt, reasons = self._attempt, []
        for row, entry in self._earlier:
            if entry.key == key:
                async with aclosing(await self._tools_as_for(entry)) as tools:
                    try:
                        writes = await Comparison(attempt, tools, entry).writes_to_make()
                    except Stale as stale:
                        reasons.append(stale)
                        continue
                    return await self._take(
                        entry, tools, writes, await self._cache.files(row) if writes else {}
                    )
        raise reasons[0] if reasons else Stale(key_difference(self._earlier[0][1].key, key))

    async def _tools_as_for(self, entry: Entry) -> StepTools:
        """Give tools whose results have the size and the form that they had for the entry's model."""
        attempt = self._attempt
        scope = StepScope(*attempt.address, attempt.timeout.paused, unconfined=attempt.step.spec.unconfined)
        if attempt.step.is_agent:
            scope = replace(scope, copy=await copy_for(attempt))
        if entry.view:
            profile, size, sees_images = entry.view
            readable = await skill_folders(attempt, PROFILES[profile])
            scope = replace(
                scope, profile=profile, result_bytes=size, sees_images=sees_images, readable=readable
            )
        read_result = ReadResult(attempt.round, attempt.scope.attached_files)
        return attempt.scope.tools.for_step(scope, [read_result], attempt.member.tools)

    async def _take(
        self, entry: Entry, tools: StepTools, writes: list[Write], files: dict[str, bytes]
    ) -> str:
        attempt, step = self._attempt, self._attempt.step
        isolated = isinstance(tools.workspace, Isolated)
        given = step.spec.run or ""
        attempt.emit(StepStarted(*attempt.address, entry.model, attempt.assignee, given, isolated=isolated))
        if writes or step.spec.check:
            try:
                async with attempt.timeout.running():
                    await self._write_and_check(entry, tools, writes, files)
            except TimeoutError:
                raise StepFailed(attempt.timeout.reason) from None
            except Stale:
                attempt.emit(StepsReset(attempt.round.number, (step.id,)))
                raise
            finally:
                self._cache.forget_shared()
        attempt.emit(
            CacheHit(*attempt.address, entry.run, entry.usage, entry.seconds, entry.record, entry.addresses)
        )
        return entry.result

    async def _write_and_check(
        self, entry: Entry, tools: StepTools, writes: list[Write], files: dict[str, bytes]
    ) -> None:
        attempt = self._attempt
        await attempt.scope.journal.saved()
        for write in writes:
            if (contents := files.get(write.path)) is None:
                raise Stale(f"the cache no longer holds {write.path}")
            # A plan file's command runs unasked, and so its changes are made again unasked.
            asking = attempt.step.is_agent
            outcome = await tools.write_again(write.tool, write.path, write.before, contents, asking=asking)
            if outcome.failed:
                raise Stale(f"{write.path} could not be written again: {outcome.output}")
        check, copy = StepCheck(attempt, tools), tools.workspace
        review = Landing(attempt, copy, check, lambda: False) if isinstance(copy, Isolated) else check
        if await review.objection(entry.result):
            if any(not each.passed for each in attempt.step.checks):
                raise Stale("its earlier result no longer passes its check")
            raise Stale("its earlier changes cannot be merged into the folder")

    def _say_not_cached(self, fault: NotCacheable) -> None:
        step = self._attempt.step
        what = f"An item of step {step.parent}" if step.parent else f"Step {step.id}"
        self._attempt.scope.journal.warn_once("NOT_CACHED", f"{what} is not cached, because {fault}")


def _encoded(entry: Entry, files: dict[str, bytes]) -> bytes:
    try:
        encoded = msgspec.json.encode(entry)
    except UnicodeEncodeError:
        raise NotCacheable("its work holds text that is not Unicode.") from None
    texts = (contents.decode(errors="replace") for contents in files.values())
    if may_hold_key(encoded.decode()) or any(redact(text) != text for text in texts):
        raise NotCacheable("its work holds a key, and keys are never stored.")
    return encoded
