"""Reading a plan file's keys and values. It may use a model's aliases, but anything unknown is a fault."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

from msgspec.structs import replace

from dagtui.errors import UsageError
from dagtui.plan.aliases import STEP_KEYS, References, normalize_key, scalar_text
from dagtui.plan.file_keys import LIKE_A_TYPO, PLAN_SPELLINGS, STEP_SPELLINGS, cure_in_plan, cure_in_step
from dagtui.plan.inputs import misused_inputs, read_inputs, unusable_variables
from dagtui.plan.model import Fault, Isolation, Plan, Step
from dagtui.plan.step_options import Defaults, shared_files, with_options
from dagtui.plan.table import Table
from dagtui.plan.validate import MAX_STEPS, nearest, quoted
from dagtui.text import printable

_MOST_SUGGESTIONS = 200


def read_document(
    document: object, agents: Collection[str] | None, roles: Collection[str] | None, folder: Path = Path()
) -> tuple[Plan, list[Fault]]:
    """Give the plan as far as it can be read, and the faults in its keys and values.

    The paths of schemas start from `folder`.
    """
    reader = _Reader(agents, roles)
    return reader.plan(document, folder), reader.faults


def with_known_assignees(steps: Sequence[Step], agents: Collection[str]) -> tuple[Step, ...]:
    """Spell each step's assignee as the settings do, or raise a UsageError if one is not an agent."""
    reader = _Reader(agents, None)
    known = tuple(replace(s, assignee=reader.agent(s.assignee, f"Step {quoted(s.id)}")) for s in steps)
    if reader.faults:
        raise UsageError("\n".join(str(fault) for fault in reader.faults))
    return known


class _Reader:
    def __init__(self, agents: Collection[str] | None, roles: Collection[str] | None) -> None:
        self.faults: list[Fault] = []
        self._warnings: list[Fault] = []
        self._agents = agents
        self._roles = roles

    def plan(self, document: object, folder: Path) -> Plan:
        if isinstance(document, dict) and [normalize_key(key) for key in document] == ["plan"]:
            (document,) = document.values()
        if not isinstance(document, dict) or _is_one_step(document):
            document = {"steps": document}
        table = self._table(document, PLAN_SPELLINGS, "The plan", cure_in_plan)
        entries = [entry for value in table.values("steps") for entry in _entries(value)]
        if len(entries) > MAX_STEPS:
            raise UsageError(
                f"The plan has {len(entries):,} steps, and the limit is {MAX_STEPS:,}.",
                "Split it, or use for_each.",
            )
        if not entries:
            self._fault("NO_STEPS", "The plan has no steps. Add one under `steps`, with an id and a task.")
        inputs, defaults = read_inputs(table, self.faults), Defaults.of(table, folder)
        drafts = [self._step(entry, position, defaults) for position, entry in enumerate(entries, 1)]
        steps = [step for step in drafts if step]
        references = References(steps)
        resolved = tuple(references.resolved(step) for step in steps)
        self.faults += shared_files(resolved)
        plan = Plan(
            steps=resolved,
            goal=table.text("goal"),
            check=table.texts("check") or (),
            inputs=inputs,
            isolation=table.choice("isolation", get_args(Isolation)),
        )
        self.faults += unusable_variables(plan)
        return replace(plan, warnings=(*self._warnings, *misused_inputs(plan)))

    def _step(self, entry: object, position: int, defaults: Defaults) -> Step | None:
        if not isinstance(entry, dict):
            self._fault("BAD_VALUE", f"Step {position} is not a table of keys. Give it an id and a task.")
            return None
        known = {STEP_SPELLINGS.get(normalize_key(key)): scalar_text(value) for key, value in entry.items()}
        id = (known.get("id") or known.get("title") or "").strip()
        owner = f"Step {quoted(id) if id else position}"
        table = self._table(entry, STEP_SPELLINGS, owner, cure_in_step)
        # A placeholder keeps a wrong value from being reported as a missing task too.
        text = {
            key: table.text(key, if_wrong="?" if key in ("task", "run") else None)
            for key in (*STEP_KEYS, "type")
            if key != "dependencies"
        }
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
            dependencies=_dependencies(table),
            tool_hint=text["tool_hint"],
            model_hint=text["model_hint"],
            assignee=self.agent(text["assignee"], owner),
            for_each=text["for_each"],
            type=text["type"],
            check=text["check"],
        )
        step = with_options(step, table, defaults)
        return step if id else None

    def _check_work(self, text: Mapping[str, str | None], owner: str) -> None:
        if text["task"] and text["run"]:
            self._fault(
                "TASK_AND_RUN", f"{owner} has both a task and run. Keep one, or make the task its title."
            )
        elif not text["task"] and not text["run"]:
            self._fault("MISSING_TASK", f"{owner} has nothing to do. Give it a task, or a command to run.")
        elif text["for_each"] and re.search(r"(?<!\$)\{item[}.]", text["run"] or ""):
            message = f'{owner} has {{item}} in its command, where it is not replaced. Use "$ITEM".'
            self._warnings.append(Fault("ITEM_IN_COMMAND", message))

    def _check_role(self, hint: str | None, owner: str) -> None:
        """Warn of an unknown role. It is no fault, since the plan may come from someone with other roles."""
        if hint and self._roles is not None and hint.lower() not in map(str.lower, self._roles):
            near = nearest(hint, self._roles, LIKE_A_TYPO)
            cure = f"Did you mean {quoted(near)}?" if near else "Add it under [models] in your settings."
            message = f"{owner} asks for the model {quoted(hint)}, which is not a role and is ignored. {cure}"
            self._warnings.append(Fault("UNKNOWN_ROLE", message))

    def agent(self, name: str | None, owner: str) -> str | None:
        if name is None or self._agents is None or name in self._agents:
            return name
        near = nearest(name, self._agents, LIKE_A_TYPO)
        if near and near.casefold() == name.strip().casefold():
            return near
        cure = (
            f"Did you mean {quoted(near)}?" if near else "Add an [agents.NAME] table for it to your settings."
        )
        self._fault("UNKNOWN_AGENT", f"{owner} is assigned to {quoted(name)}, which is not an agent. {cure}")
        return None

    def _table(
        self, written: Mapping[str, Any], spellings: Mapping[str, str], owner: str, cure: Callable[[str], str]
    ) -> Table:
        def affordable_cure(key: str) -> str:
            return cure(key) if len(self.faults) < _MOST_SUGGESTIONS else "Remove it."

        return Table(written, spellings, owner, self.faults, affordable_cure)

    def _fault(self, code: str, message: str) -> None:
        self.faults.append(Fault(code, message))


def _dependencies(table: Table) -> tuple[str, ...]:
    names = [scalar_text(name) for name in table.members("dependencies")]
    if None in names:
        table.fault("BAD_VALUE", 'has a dependency that is not an id. Write a list such as ["a", "b"].')
    return tuple(name for name in names if name)


def _is_one_step(table: Mapping[str, Any]) -> bool:
    has_work = any(
        STEP_SPELLINGS.get(normalize_key(key)) in ("task", "run") and isinstance(value, str)
        for key, value in table.items()
    )
    return has_work and not any(PLAN_SPELLINGS.get(normalize_key(key)) == "steps" for key in table)


def _entries(value: object) -> list[object]:
    """Give the steps as a list, though they may be one step, or tables named by id: `[steps.tests]`."""
    if isinstance(value, dict) and all(isinstance(entry, dict) for entry in value.values()):
        return [{"id": id, **entry} for id, entry in value.items()]
    return value if isinstance(value, list) else [value]
