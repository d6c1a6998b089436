"""The ways in which models and people spell a plan's keys and refer to its steps."""

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence

from msgspec.structs import replace

from dagtui.plan.model import Step

STEP_KEYS = {
    "id": ("step_id", "task_id", "step_number"),
    "title": ("name", "label"),
    "task": ("description", "instruction", "instructions", "prompt"),
    "run": ("command", "cmd"),
    "dependencies": (
        "depends_on",
        "depends",
        "dependency",
        "deps",
        "needs",
        "requires",
        "prerequisites",
        "after",
    ),
    "tool_hint": ("tool",),
    "model_hint": ("model",),
    "assignee": ("agent", "assigned_to"),
    "for_each": (),
    "check": (),
}
PLAN_KEYS = {"steps": ("step", "tasks", "nodes"), "goal": (), "check": ("checks",)}

_NOTHING = frozenset({"", "none", "null", "nil", "n/a", "-", "[]", "없음"})
_SEPARATOR = re.compile(r"[,;]|\band\b")
_STEP_WORD = re.compile(r"^(?:step|task|단계)[\s_#-]*|^#|(?<=\d) ?단계$")


def normalize_key(key: object) -> str:
    """Make `dependsOn`, `depends_on` and `Depends-On` one key."""
    return re.sub(r"[\s_-]", "", str(key)).casefold()


def by_spelling(keys: Mapping[str, tuple[str, ...]]) -> dict[str, str]:
    """Map every folded spelling to its key. A key's own name comes before its other spellings."""
    return {normalize_key(spelling): key for key, others in keys.items() for spelling in (key, *others)}


def means_nothing(text: str) -> bool:
    return text.strip().casefold() in _NOTHING


def decode_if_json(value: object) -> object:
    """Decode a list or an object that was sent as a string of JSON. Any other value is given unchanged."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        try:
            return json.loads(value)
        except (ValueError, RecursionError):
            pass
    return value


def scalar_text(value: object) -> str | None:
    """Give a string or a number as text, with 1.0 as `1`, and None for anything else."""
    match value:
        case bool():
            return None
        case float() if value.is_integer():
            return str(int(value))
        case str() | int() | float():
            return str(value)
    return None


class References:
    """Finds the step that a dependency means: by its id, else by another name that only one step has."""

    def __init__(self, steps: Sequence[Step], kept: Collection[str] = ()) -> None:
        self._ids = {step.id for step in steps} | set(kept)
        self._by_name: list[dict[str, set[str]]] = [{}, {}, {}]
        by_id, by_title, by_short_id = self._by_name
        for id in self._ids:
            by_id.setdefault(id.casefold(), set()).add(id)
            if numbered := re.fullmatch(r"(?:step|task|s|t)[\s_-]*(\d+)", id.casefold()):
                by_short_id.setdefault(numbered[1], set()).add(id)
        for step in steps:
            for name in filter(None, (step.title, step.task)):
                by_title.setdefault(name.strip().casefold(), set()).add(step.id)

    def resolved(self, step: Step) -> Step:
        """Give the step with ids for its references, and its `for_each` among its dependencies.

        A reference that matches no step stays as it was written, for validation to report.
        """
        sources = list(self._resolve(step.for_each or "", step.id))
        ids = [id for written in step.dependencies for id in self._resolve(written, step.id)]
        # Only one result can be fanned out, so several stay as written, and are reported.
        for_each = step.for_each if len(sources) > 1 else next(iter(sources), None)
        every = [*ids, *sources, *([for_each] if for_each else [])]
        return replace(step, dependencies=tuple(dict.fromkeys(every)), for_each=for_each)

    def _resolve(self, written: str, owner: str) -> Iterator[str]:
        if found := self._find(written, owner):
            yield found
            return
        if means_nothing(written):
            return
        for part in _SEPARATOR.split(written):
            name = part.strip().strip("'\"")
            if found := self._find(name, owner):
                yield found
            elif not means_nothing(name):
                yield name

    def _find(self, written: str, owner: str) -> str | None:
        if written in self._ids:
            return written
        name = written.strip().casefold()
        for form in (name, _STEP_WORD.sub("", name)):
            for table in self._by_name:
                ids = table.get(form, ())
                if len(ids) == 1 and owner not in ids:
                    return next(iter(ids))
        return None
