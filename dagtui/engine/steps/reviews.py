"""The reviews that an agent's result must pass. A result that fails one is sent back to the same agent."""

import re
from collections.abc import Callable
from typing import Protocol

from dagtui.engine.prompts import prompt
from dagtui.engine.steps.attempt import Attempt
from dagtui.plan.fanout import array_in


class Review(Protocol):
    """The agent gets so many `chances` to mend its result.

    Then the step fails with `failure`, if that is set.
    """

    chances: int
    failure: str | None

    async def objection(self, result: str) -> str | None:
        """Tell the agent what is wrong with its result, or give None if nothing is."""


class GivesAList:
    """In a model's plan, a step that feeds a fan-out must return a JSON array, since prose is no list."""

    chances = 2
    failure: str | None = "The step was to list a fan-out's items, and did not return a JSON array."

    def __init__(self, attempt: Attempt) -> None:
        self._attempt = attempt

    async def objection(self, result: str) -> str | None:
        attempt = self._attempt
        strict = attempt.scope.planned_by_model(attempt.round)
        return (
            prompt("full/not_a_list") if strict and attempt.lists_items and array_in(result) is None else None
        )


class UsedATool:
    """A small model that is asked to fix a file may write invented code as its result, and call no tool."""

    chances = 1
    failure: str | None = None
    _ACTING_TOOLS = ("write_file", "edit_file", "run_command")
    _ACTING_WORDS = re.compile(
        r"\b(?:fix|correct|repair|edit|change|modify|update|replace|rename|add|append|insert|remove|delete"
        r"|create|save|implement|refactor|install|run|execute|write\b.*\b(?:to|into|in|file))\b"
        r"|고치|고쳐|고친|수정|변경|바꾸|바꿔|추가|삭제|지우|지워|저장|생성|만들|구현|설치|실행|돌려",
        re.IGNORECASE,
    )

    def __init__(self, attempt: Attempt) -> None:
        self._step = attempt.step

    async def objection(self, result: str) -> str | None:
        spec = self._step.spec
        was_to_act = spec.tool_hint in self._ACTING_TOOLS or self._ACTING_WORDS.search(spec.task[:2000])
        called = self._step.progress.tools_called
        return prompt("small/no_tool_called") if was_to_act and not called else None


REVIEWS: dict[str, Callable[[Attempt], Review]] = {"gives_a_list": GivesAList, "used_a_tool": UsedATool}
