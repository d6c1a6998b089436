"""A plan: steps, and the edges between them."""

from typing import Any, Literal

from msgspec import Struct, field

from dagtui.text import one_line

MAX_FAN_OUT = 1000

When = Literal["failed", "always"]
Isolation = Literal["auto", "copies", "shared"]


class Step(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One piece of work: a `task` for an agent or a command to `run`.

    `dependencies` includes the step that `for_each` names. An `unconfined` step's commands run outside the
    sandbox. Only the user can say so: it is never read from a model's plan, and nor are the fields from
    `schema` on. A file's own `cache`, `sources` and `stop_on_error` are copied into its steps on reading.
    `schema` is always JSON Schema, however the file gave it.
    """

    id: str
    title: str = ""
    task: str = ""
    run: str | None = None
    # `omit_defaults` would leave out a plain default. With a factory, an empty list is still written.
    dependencies: tuple[str, ...] = field(default_factory=lambda: ())
    tool_hint: str | None = None
    model_hint: str | None = None
    assignee: str | None = None
    for_each: str | None = None
    type: str | None = None
    unconfined: bool = False
    may_add_steps: bool = False
    check: str | None = None
    schema: dict[str, Any] | None = None
    retries: int = 0
    timeout: float | None = None
    optional: bool = False
    when: When | None = None
    confirm: str | None = None
    save: str | None = None
    stop_on_error: bool = False
    cache: bool = False
    sources: tuple[str, ...] | None = None
    isolated: bool | None = None

    @property
    def label(self) -> str:
        """What to call the step on one line: printable, and never empty."""
        return one_line(self.title or self.task or self.run or "", 80) or one_line(self.id, 80) or "?"


def written_fields(step: Step) -> dict[str, Any]:
    """Give the fields that a plan has for a step, without those of its place in a round."""
    return {name: getattr(step, name) for name in Step.__struct_fields__}


class PlannedStep(Step, frozen=True, kw_only=True, omit_defaults=True):
    """A step in its place in a round. A kept step had the id `kept_from` in the round before.

    `added_by` names the step that added this one while the round ran.
    """

    stage: int
    kept: bool
    kept_from: str | None = None
    added_by: str | None = None


class Fault(Struct, frozen=True):
    """Something wrong with a plan, as a warning or as an error."""

    code: str
    message: str

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"


class Input(Struct, frozen=True, omit_defaults=True):
    """A parameter of a plan file. One with no `default` is required."""

    name: str
    description: str = ""
    default: str | None = None


class Plan(Struct, frozen=True, kw_only=True):
    """Steps to run. A planner may give an `answer` instead, and `discard` results of earlier rounds."""

    steps: tuple[Step, ...] = ()
    goal: str | None = None
    answer: str | None = None
    discard: tuple[str, ...] = ()
    warnings: tuple[Fault, ...] = ()
    check: tuple[str, ...] = ()
    inputs: tuple[Input, ...] = ()
    isolation: Isolation | None = None
