"""Reading the keys that say how a plan file's step is run, such as `retries`, `when` and `save`."""

from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath
from typing import get_args

from msgspec import Struct
from msgspec.structs import replace

from dagtui.errors import UsageError
from dagtui.plan.model import Fault, Step, When
from dagtui.plan.schemas import Schema, read_schema
from dagtui.plan.table import Table
from dagtui.plan.validate import quoted

MAX_RETRIES = 100
ROW_FORMATS = (".csv", ".jsonl", ".json")
_NOT_FOR_ROWS = "saves a row for each item, so the name in save must end in .csv, .jsonl or .json."


class Defaults(Struct, frozen=True):
    """What a step takes from the top of its file. The paths of schemas start from `folder`."""

    folder: Path
    cache: bool
    sources: tuple[str, ...] | None
    stop_on_error: bool

    @classmethod
    def of(cls, plan: Table, folder: Path) -> "Defaults":
        return cls(folder, bool(plan.flag("cache")), plan.texts("sources"), bool(plan.flag("stop_on_error")))


def with_options(step: Step, table: Table, defaults: Defaults) -> Step:
    cache, sources, stop_on_error = table.flag("cache"), table.texts("sources"), table.flag("stop_on_error")
    retries = table.number(
        "retries", lambda n: n in range(MAX_RETRIES + 1), f"a whole number from 0 to {MAX_RETRIES}"
    )
    step = replace(
        step,
        unconfined=bool(table.flag("unconfined")),
        may_add_steps=bool(table.flag("may_add_steps")),
        schema=_schema(table, defaults.folder),
        retries=int(retries or 0),
        timeout=table.number("timeout", lambda n: 0 < n <= 1e9, "a number of seconds, such as 300"),
        optional=bool(table.flag("optional")),
        when=table.choice("when", get_args(When)),
        confirm=table.text("confirm"),
        save=table.text("save"),
        stop_on_error=bool(step.run and defaults.stop_on_error) if stop_on_error is None else stop_on_error,
        cache=defaults.cache if cache is None else cache,
        sources=defaults.sources if sources is None else sources,
        isolated=table.flag("isolated"),
    )
    for contradiction in _contradictions(step):
        table.fault("BAD_VALUE", contradiction)
    return step


def shared_files(steps: Sequence[Step]) -> Iterator[Fault]:
    """Find the steps that would overwrite what another saved. Of two outcomes, only one may ever be saved."""
    savers: dict[PurePath, Step] = {}
    for step in steps:
        if step.save and step.when != "failed":
            first = savers.setdefault(PurePath(step.save), step)
            if first is not step:
                both = f"Steps {quoted(first.id)} and {quoted(step.id)} both save to {quoted(step.save)}"
                yield Fault("BAD_VALUE", f"{both}. Give each its own file.")


def check_saves(steps: Sequence[Step]) -> None:
    """Raise a UsageError if a name in `save` will not do, now that the inputs are filled in."""
    for step in steps:
        if step.save is not None and not step.save.strip():
            raise UsageError(f"Step {quoted(step.id)} has no name to save to.", "Give that input a value.")
        if step.for_each and step.save and not step.save.lower().endswith(ROW_FORMATS):
            raise UsageError(f"Step {quoted(step.id)} {_NOT_FOR_ROWS}", f"It is {quoted(step.save)}.")
    if fault := next(shared_files(steps), None):
        raise UsageError(fault.message)


def _schema(table: Table, folder: Path) -> Schema | None:
    if (written := table.value("schema")) is None:
        return None
    try:
        return read_schema(written, folder)
    except UsageError as error:
        table.fault("BAD_SCHEMA", f"has a wrong schema. {error.cause} {error.cure}")
        return None


def _contradictions(step: Step) -> Iterator[str]:
    if step.when == "failed" and not (step.dependencies or step.for_each):
        yield 'has when = "failed" and no dependencies, so it would never run. List the steps to watch.'
    if step.run and step.isolated:
        yield "has isolated = true, but only an agent's step can work in a private copy. Remove it."
    # A name that ends in an input is looked at again once that has its value.
    if step.for_each and step.save and not step.save.lower().endswith((*ROW_FORMATS, "}")):
        yield _NOT_FOR_ROWS
    for key, text in (("save", step.save), ("confirm", step.confirm)):
        if step.for_each and text and ("{item}" in text or "{item." in text):
            yield f"has {{item}} in {key}, which is for all of its items together. Remove it."
