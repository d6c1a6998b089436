"""Reading a plan file's keys and values. It may use a model's aliases, but anything unknown is a fault."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from dagtui.errors import UsageError
from dagtui.plan.aliases import PLAN_KEYS, STEP_KEYS, References, by_spelling, normalize_key, scalar_text
from dagtui.plan.model import Fault, Plan, Step
from dagtui.plan.validate import MAX_STEPS, nearest, quoted
from dagtui.text import printable

# dagtui adds some keys when it prints a plan, and works them out again when it loads one.
_STEP_KEYS = STEP_KEYS | dict.fromkeys(
    ("unconfined", "may_add_steps", "type", "stage", "kept", "kept_from", "added_by"), ()
)
_PLAN_KEYS = PLAN_KEYS | dict.fromkeys(("warnings", "$schema"), ())
_STEP_SPELLINGS = by_spelling(_STEP_KEYS)
_PLAN_SPELLINGS = by_spelling(_PLAN_KEYS)
_NOT_TEXT = re.compile(r"[\x00\ud800-\udfff]")
_MOST_SUGGESTIONS = 200
_LIKE_A_TYPO = 0.6


def read_document(
    document: object, agents: Collection[str] | None, roles: Collection[str] | None
) -> tuple[Plan, list[Fault]]:
    """Give the plan as far as it can be read, and the faults in its keys and values."""
    reader = _Reader(agents, roles)
    return reader.plan(document), reader.faults


def with_known_assignees(steps: Sequence[Step], agents: Collection[str]) -> tuple[Step, ...]:
    """Spell each step's assignee as the settings do, or raise a UsageError if one is not an agent."""
    reader = _Reader(agents, None)
    known = tuple(replace(s, assignee=reader.agent(s.assignee, f"Step {quoted(s.id)}")) for s in steps)
    if reader.faults:
        raise UsageError("\n".join(f"{fault.code}: {fault.message}" for fault in reader.faults))
    return known


class _Reader:
    def __init__(self, agents: Collection[str] | None, roles: Collection[str] | None) -> None:
        self.faults: list[Fault] = []
        self._warnings: list[Fault] = []
        self._agents = agents
        self._roles = roles

    def plan(self, document: object) -> Plan:
        if isinstance(document, dict) and [normalize_key(key) for key in document] == ["plan"]:
            (document,) = document.values()
        if not isinstance(document, dict) or _is_one_step(document):
            document = {"steps": document}
        fields = self._fields(document, _PLAN_SPELLINGS, "The plan")
        entries = [entry for value in fields.get("steps", ()) for entry in _entries(value)]
        if len(entries) > MAX_STEPS:
            raise UsageError(
                f"The plan has {len(entries):,} steps, and the limit is {MAX_STEPS:,}.",
                "Split it, or use for_each.",
            )
        if not entries:
            self._fault("NO_STEPS", "The plan has no steps. Add one under `steps`, with an id and a task.")
        drafts = [self._step(entry, position) for position, entry in enumerate(entries, 1)]
        steps = [step for step in drafts if step]
        references = References(steps)
        return Plan(
            steps=tuple(references.resolved(step) for step in steps),
            goal=self._text(fields, "goal", "The plan"),
            warnings=tuple(self._warnings),
            check=self._checks(fields),
        )

    def _step(self, entry: object, position: int) -> Step | None:
        if not isinstance(entry, dict):
            self._fault("BAD_VALUE", f"Step {position} is not a table of keys. Give it an id and a task.")
            return None
        known = {_STEP_SPELLINGS.get(normalize_key(key)): scalar_text(value) for key, value in entry.items()}
        id = (known.get("id") or known.get("title") or "").strip()
        owner = f"Step {quoted(id) if id else position}"
        fields = self._fields(entry, _STEP_SPELLINGS, owner)
        text = {key: self._text(fields, key, owner) for key in (*STEP_KEYS, "type") if key != "dependencies"}
        if not id:
            self._fault("MISSING_ID", f"{owner} has no id. Give it one.")
        elif printable(id) != id or "\n" in id:
            self._fault("BAD_VALUE", f"{owner} has a control character in its id. Remove it.")
        self._check_work(text, owner)
        self._check_role(text["model_hint"], owner)
        step = Step(
            id=id,
            title=text["title"] or "",
            task=text["task"] or "",
            run=text["run"],
            dependencies=self._dependencies(fields, owner),
            tool_hint=text["tool_hint"],
            model_hint=text["model_hint"],
            assignee=self.agent(text["assignee"], owner),
            for_each=text["for_each"],
            type=text["type"],
            check=text["check"],
            unconfined=self._flag(fields, "unconfined", owner),
            may_add_steps=self._flag(fields, "may_add_steps", owner),
        )
        return step if id else None

    def _checks(self, fields: Mapping[str, list[Any]]) -> tuple[str, ...]:
        """The plan's `check` is one command, or a list of them."""
        values = (
            each
            for value in fields.get("check", ())
            for each in (value if isinstance(value, list) else [value])
        )
        return tuple(filter(None, (self._text({"check": [value]}, "check", "The plan") for value in values)))

    def _check_work(self, text: Mapping[str, str | None], owner: str) -> None:
        if text["task"] and text["run"]:
            self._fault(
                "TASK_AND_RUN", f"{owner} has both a task and run. Keep one, or make the task its title."
            )
        elif not text["task"] and not text["run"]:
            self._fault("MISSING_TASK", f"{owner} has nothing to do. Give it a task, or a command to run.")
        elif text["for_each"] and re.search(r"(?<!\$)\{item\}", text["run"] or ""):
            message = f'{owner} has {{item}} in its command, where it is not replaced. Use "$ITEM".'
            self._warnings.append(Fault("ITEM_IN_COMMAND", message))

    def _check_role(self, hint: str | None, owner: str) -> None:
        """Warn of an unknown role. It is no fault, since the plan may come from someone with other roles."""
        if hint and self._roles is not None and hint.lower() not in map(str.lower, self._roles):
            near = nearest(hint, self._roles, _LIKE_A_TYPO)
            cure = f"Did you mean {quoted(near)}?" if near else "Add it under [models] in your settings."
            message = f"{owner} asks for the model {quoted(hint)}, which is not a role and is ignored. {cure}"
            self._warnings.append(Fault("UNKNOWN_ROLE", message))

    def agent(self, name: str | None, owner: str) -> str | None:
        if name is None or self._agents is None or name in self._agents:
            return name
        near = nearest(name, self._agents, _LIKE_A_TYPO)
        if near and near.casefold() == name.strip().casefold():
            return near
        cure = (
            f"Did you mean {quoted(near)}?" if near else "Add an [agents.NAME] table for it to your settings."
        )
        self._fault("UNKNOWN_AGENT", f"{owner} is assigned to {quoted(name)}, which is not an agent. {cure}")
        return None

    def _dependencies(self, fields: Mapping[str, list[Any]], owner: str) -> tuple[str, ...]:
        values = fields.get("dependencies", ())
        names = [
            scalar_text(name) for value in values for name in (value if isinstance(value, list) else [value])
        ]
        if None in names:
            self._fault(
                "BAD_VALUE", f'{owner} has a dependency that is not an id. Write a list such as ["a", "b"].'
            )
        return tuple(name for name in names if name)

    def _fields(
        self, table: Mapping[str, Any], spellings: Mapping[str, str], owner: str
    ) -> dict[str, list[Any]]:
        fields: dict[str, list[Any]] = {}
        for key, value in table.items():
            if normalize_key(key) not in spellings:
                self._fault(
                    "UNKNOWN_KEY", f"{owner} has the unknown key {quoted(key)}. {self._cure(key, spellings)}"
                )
            elif value is not None:
                fields.setdefault(spellings[normalize_key(key)], []).append(value)
        return fields

    def _cure(self, key: str, spellings: Mapping[str, str]) -> str:
        if normalize_key(key) == "goal":
            return "The goal belongs at the top of the file, before the first step."
        if normalize_key(key) == "agents":
            return "Agents belong in your settings. A step names one as its assignee."
        if len(self.faults) >= _MOST_SUGGESTIONS:
            return "Remove it."
        if near := nearest(normalize_key(key), spellings, _LIKE_A_TYPO):
            return f"Did you mean {quoted(spellings[near])}?"
        keys = PLAN_KEYS if spellings is _PLAN_SPELLINGS else STEP_KEYS
        return f"Remove it, or use one of: {', '.join(keys)}."

    def _text(self, fields: Mapping[str, list[Any]], key: str, owner: str) -> str | None:
        texts = [scalar_text(value) for value in fields.get(key, ())]
        if any(text is None or _NOT_TEXT.search(text) for text in texts):
            self._fault("BAD_VALUE", f"{owner} has a value for {key} that is not text. Write one string.")
            # A placeholder keeps the wrong value from being reported as a missing task too.
            return "?" if key in ("task", "run") else None
        if len(set(texts)) > 1:
            self._fault("BAD_VALUE", f"{owner} gives its {key} twice, under two spellings. Keep one.")
        return next((text for text in texts if text and text.strip()), None)

    def _flag(self, fields: Mapping[str, list[Any]], key: str, owner: str) -> bool:
        values = {str(value).lower() for value in fields.get(key, ())}
        if len(values) > 1 or not values <= {"true", "false"}:
            self._fault("BAD_VALUE", f"{owner} has a wrong value for {key}. Write true or false, once.")
        return values == {"true"}

    def _fault(self, code: str, message: str) -> None:
        self.faults.append(Fault(code, message))


def _is_one_step(table: Mapping[str, Any]) -> bool:
    has_work = any(
        _STEP_SPELLINGS.get(normalize_key(key)) in ("task", "run") and isinstance(value, str)
        for key, value in table.items()
    )
    return has_work and not any(_PLAN_SPELLINGS.get(normalize_key(key)) == "steps" for key in table)


def _entries(value: object) -> list[object]:
    """Give the steps as a list, though they may be one step, or tables named by id: `[steps.tests]`."""
    if isinstance(value, dict) and all(isinstance(entry, dict) for entry in value.values()):
        return [{"id": id, **entry} for id, entry in value.items()]
    return value if isinstance(value, list) else [value]
