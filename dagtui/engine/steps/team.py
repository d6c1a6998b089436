"""Choosing an agent for a step that the plan left unassigned."""

import re
from collections import Counter
from collections.abc import Mapping

from dagtui.plan.graph import descendant_counts, natural_key
from dagtui.settings.schema import Agent, Scheduler
from dagtui.state import RoundState, StepState

_HANGUL = re.compile("[가-힣]")
_COMMON_WORDS = frozenset({"the", "and", "you", "your", "for", "are", "with", "that", "this", "from"})


class Team:
    """The roster for one round. It says who runs a step, and never when."""

    def __init__(self, agents: Mapping[str, Agent], scheduler: Scheduler, round_: RoundState) -> None:
        self._agents = agents
        self._scheduler = scheduler
        self._running: Counter[str] = Counter()
        self._taken: Counter[str] = Counter()
        specs = [step.spec for step in round_.steps.values()]
        waiting = [s.id for s in specs if not (s.assignee or s.kept or s.for_each) and s.run is None]
        if agents and scheduler == "dependency-first":
            descendants = descendant_counts(specs)
            waiting.sort(key=lambda step: (-descendants[step], natural_key(step)))
        self._turns = {step: turn for turn, step in enumerate(waiting)}

    def take(self, step: StepState) -> str | None:
        if not self._agents:
            return None
        named = step.assignee or step.spec.assignee  # A continued step stays with whoever began it.
        name = named if named and named in self._agents else self._pick(step)
        self._running[name] += 1
        self._taken[name] += 1
        return name

    def release(self, name: str | None) -> None:
        if name:
            self._running[name] -= 1

    def _pick(self, step: StepState) -> str:
        match self._scheduler:
            case "least-busy":
                return min(self._agents, key=lambda name: (self._running[name], self._taken[name]))
            case "capability-match":
                return best_match(f"{step.spec.title} {step.spec.task}", self._agents)
            case _:
                turn = self._turns.setdefault(step.id, len(self._turns))
                return list(self._agents)[turn % len(self._agents)]


def best_match(task: str, agents: Mapping[str, Agent]) -> str:
    """Name the agent whose name and prompt share most words with the task. Its name counts double."""
    wanted = _stems(task)

    def score(name: str) -> int:
        return 2 * len(wanted & _stems(name)) + len(wanted & _stems(agents[name].prompt))

    return max(agents, key=score)


def _stems(text: str) -> set[str]:
    """Give each word's opening, so that `writer` meets `write` and `검토해` meets `검토하는`."""
    stems = set()
    for word in set(re.findall(r"[^\W_]+", text.lower())) - _COMMON_WORDS:
        if _HANGUL.match(word):
            stems.add(word[:2])
        elif len(word) > 2:
            stems.add(re.sub(r"(ing|ers?|ed|es|e|s)$", "", word)[:5] if len(word) > 3 else word)
    return stems
