"""Reusing the analysis and the answer of a plan file whose steps all gave just what they gave before."""

import msgspec
from msgspec.structs import replace

from dagtui.engine.context.evidence import leaves
from dagtui.engine.result_cache import Entry, digest_of
from dagtui.engine.scope import RunScope
from dagtui.events import Analysed
from dagtui.history.cache_file import Group
from dagtui.redaction import may_hold_key
from dagtui.settings.schema import SMART
from dagtui.state import RoundState, StepState


class CachedVerdict:
    """Only a verdict of achieved is stored, so that any other is always weighed again."""

    def __init__(self, scope: RunScope) -> None:
        self._scope = scope
        self._answer = ""

    async def reuse(self, round_: RoundState) -> None:
        """Emit the earlier analysis of this very round, if there is one."""
        scope = self._scope
        if not (scope.settings.run.cache and self._applies(round_) and any(map(_is_hit, round_.all_steps()))):
            return
        key = await self._key(round_)
        for _, entry in await scope.cache.entries(self._group(), ""):
            if entry.key == key:
                analysis, self._answer = msgspec.json.decode(entry.result, type=tuple[Analysed, str])
                scope.journal.emit(replace(analysis, round=round_.number, cached=True))
                return

    def answer(self, round_: RoundState) -> str:
        return self._answer if round_.analysis and round_.analysis.cached else ""

    async def keep(self, round_: RoundState, answer: str) -> None:
        scope = self._scope
        fell_back = any(warning.code == "ANSWER_FAILED" for warning in scope.state.warnings)
        if round_.analysis is None or round_.analysis.cached or fell_back or not self._applies(round_):
            return
        if not may_hold_key(verdict := msgspec.json.encode((round_.analysis, answer)).decode()):
            entry = Entry(key=await self._key(round_), result=verdict, run=scope.state.id)
            await scope.cache.add(self._group(), digest_of(entry.key), msgspec.json.encode(entry), {})

    def _applies(self, round_: RoundState) -> bool:
        return self._scope.state.runs_plan_file(round_) and any(s.spec.cache for s in round_.steps.values())

    def _group(self) -> Group:
        name = digest_of("verdict", self._scope.state.goal)
        return Group(name, name)

    async def _key(self, round_: RoundState) -> dict[str, str]:
        scope, start = self._scope, self._scope.state.start
        steps = leaves(round_.steps.values())
        return {
            "the request": digest_of(replace(start, run="", conversation="", settings={}, seq=0, time=0)),
            "the model": digest_of(await scope.calls.identity(SMART), scope.language),
            "the checks": digest_of([check.command for check in round_.checks]),
            "the work": digest_of([(step.id, step.result, step.error, self._origin(step)) for step in steps]),
        }

    def _origin(self, step: StepState) -> object:
        """Equal results may stand for unequal work, so the run that did the work counts too."""
        if step.cache_hit:
            return step.cache_hit.run
        if step.is_agent or (step.spec.cache and step.spec.sources is not None):
            return self._scope.state.id
        return step.spec.run, [(change.path, change.after) for change in step.changes]


def _is_hit(step: StepState) -> bool:
    return step.cache_hit is not None
