"""A plan file's inputs: reading their declarations, settling their values, and filling them in."""

import datetime
import re
from collections.abc import Iterator, Mapping, Sequence
from os import PathLike
from typing import TypeVar

from msgspec.structs import replace

from dagtui.documents import WrittenFloat
from dagtui.errors import UsageError
from dagtui.plan.aliases import normalize_key
from dagtui.plan.file_keys import INPUT_SPELLINGS, LIKE_A_TYPO, cure_in_input
from dagtui.plan.model import Fault, Input, Plan, Step
from dagtui.plan.table import NOT_TEXT, Table
from dagtui.plan.validate import nearest, quoted

S = TypeVar("S", bound=Step)

FILLED_FIELDS = ("title", "task", "confirm", "save", "sources")
MAX_INPUTS = 200
# Linux starts no command that has a longer variable than 128 KiB.
MAX_VALUE_BYTES = 100_000

_NAME = re.compile(r"\w[\w-]*")
_PLACEHOLDER = re.compile(r"\{(\w[\w-]*)\}")
_PLACEHOLDER_IN_COMMAND = re.compile(rf"(?<!\$){_PLACEHOLDER.pattern}")  # ${name} is the shell's.
_VARIABLE = re.compile(r"\$\{?(INPUT_\w+)", re.ASCII)
_TOP_KEYS = ("goal", "check", "cache", "stoponerror", "isolation", "steps")


def variables(values: Mapping[str, str]) -> dict[str, str]:
    return {variable(name): value for name, value in values.items()}


def variable(name: str) -> str:
    """Give the environment variable in which a command finds an input."""
    return "INPUT_" + name.upper().replace("-", "_")


def read_inputs(plan: Table, faults: list[Fault]) -> tuple[Input, ...]:
    written = plan.value("inputs")
    if written is None:
        return ()
    if not isinstance(written, dict) or len(written) > MAX_INPUTS:
        cure = 'Write [inputs], and under it a line such as folder = "invoices" for each.'
        plan.fault("BAD_INPUT", f"has inputs that are not a table of at most {MAX_INPUTS} names. {cure}")
        return ()
    inputs: dict[str, Input] = {}
    for name, value in written.items():
        fields = value if isinstance(value, dict) else {"default": value}
        table = Table(fields, INPUT_SPELLINGS, f"The input {quoted(name)}", faults, cure_in_input)
        if not _NAME.fullmatch(name) or name.lower() == "item":
            table.fault("BAD_INPUT", 'needs another name: of letters, digits, _ and -, and not "item".')
        elif variable(name) in inputs:
            table.fault(
                "BAD_INPUT", f"and {quoted(inputs[variable(name)].name)} differ too little. Rename one."
            )
        elif normalize_key(name) in _TOP_KEYS and not isinstance(value, dict):
            cure = f"Move it above [inputs]. If it is an input, write {name} = {{ default = ... }}."
            table.fault("BAD_INPUT", f"has the name of one of the file's own keys. {cure}")
        else:
            inputs[variable(name)] = Input(name, table.text("description") or "", _default(table))
    return tuple(inputs.values())


def _default(table: Table) -> str | None:
    if (value := table.value("default")) is None:
        return None
    if (text := _as_text(value)) is None:
        table.fault("BAD_INPUT", "has a default that is not text. Write one string.")
    return text


def _as_text(value: object) -> str | None:
    match value:
        case bool():
            return str(value).lower()
        case WrittenFloat():  # The version 1.10 is not 1.1.
            return value.written
        case str() | int() | float() | datetime.date() | datetime.time() | PathLike():
            return None if NOT_TEXT.search(str(value)) else str(value)
    return None


def _commands(plan: Plan) -> Iterator[tuple[str, str]]:
    """Give each command, after the words that name its owner in a fault."""
    yield from (("The plan's check", command) for command in plan.check)
    for step in plan.steps:
        yield from ((f"Step {quoted(step.id)}", command) for command in (step.run, step.check) if command)


def unusable_variables(plan: Plan) -> Iterator[Fault]:
    """A shell ends a variable's name at the first letter outside ASCII, and takes the rest as plain text."""
    names = [each.name for each in plan.inputs if not variable(each.name).isascii()]
    for owner, command in _commands(plan):
        for name in names:
            if variable(name) in command:
                yield Fault(
                    "BAD_INPUT",
                    f"{owner} uses ${variable(name)}, which a shell cannot read. "
                    f"Give the input {quoted(name)} a name in ASCII letters.",
                )


def misused_inputs(plan: Plan) -> Iterator[Fault]:
    """Warn of each place that seems to mean an input, and will not get one."""
    names = {each.name for each in plan.inputs}
    if not names:
        return
    declared = set(map(variable, names))
    texts = [("The goal", plan.goal or "")]
    for step in plan.steps:
        owner = f"Step {quoted(step.id)}"
        texts += [
            (owner, text) for text in (step.task, step.confirm, step.save, *(step.sources or ())) if text
        ]
    for owner, command in _commands(plan):
        for name in sorted(names.intersection(_PLACEHOLDER_IN_COMMAND.findall(command))):
            where = f"{owner} has {{{name}}} in a command, where it is not replaced."
            yield Fault("INPUT_IN_COMMAND", f'{where} Use "${variable(name)}".')
        for name in sorted(set(_VARIABLE.findall(command)) - declared):
            cure = f"Did you mean ${nearest(name, declared)}?"
            yield Fault("UNKNOWN_INPUT", f"{owner} uses ${name}, which is no input's variable. {cure}")
    for owner, text in texts:
        for name in sorted(set(_PLACEHOLDER.findall(text)) - names - {"item"})[:20]:
            if near := nearest(name, names, 0.75):
                yield Fault(
                    "UNKNOWN_INPUT", f"{owner} has {{{name}}}, which is no input. Did you mean {{{near}}}?"
                )


def given_values(inputs: Sequence[Input], given: Mapping[str, object]) -> dict[str, str]:
    """Give the values as text, under their inputs' own spelling. Raises a UsageError for a wrong one."""
    names = {variable(each.name): each.name for each in inputs}
    values = {}
    for name, value in given.items():
        if variable(name) not in names:
            near = nearest(name, names.values(), LIKE_A_TYPO)
            known = f"Its inputs are: {', '.join(names.values())}." if names else "Declare it under [inputs]."
            cure = f"Did you mean {quoted(near)}?" if near else known
            raise UsageError(f"The plan has no input {quoted(name)}.", cure)
        if (text := _as_text(value)) is None:
            raise UsageError(f"The value of the input {quoted(name)} is not text.", "Give a string in UTF-8.")
        if len(text.encode()) > MAX_VALUE_BYTES:
            cause = f"The value of the input {quoted(name)} is over the limit of {MAX_VALUE_BYTES:,} bytes."
            raise UsageError(cause, "Put it in a file, and give the file's path.")
        values[names[variable(name)]] = text
    return values


def missing_inputs(inputs: Sequence[Input], values: Mapping[str, str]) -> list[Input]:
    return [each for each in inputs if each.default is None and each.name not in values]


def input_values(inputs: Sequence[Input], given: Mapping[str, object]) -> dict[str, str]:
    """Give every input's value. Raises a UsageError if one is unknown, or is required and missing."""
    values = given_values(inputs, given)
    if missing := missing_inputs(inputs, values):
        described = (quoted(e.name) + (f" ({e.description})" if e.description else "") for e in missing)
        options = " ".join(f"--input {each.name}=VALUE" for each in missing)
        raise UsageError(
            f"The plan needs the input{'s' if missing[1:] else ''} {', '.join(described)}.", f"Add {options}"
        )
    return {each.name: values.get(each.name, each.default or "") for each in inputs}


def filled(text: str, values: Mapping[str, str]) -> str:
    """Replace each `{NAME}` that is an input. A value is never searched for more of them."""
    return _PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), text) if values else text


def filled_step(step: S, values: Mapping[str, str]) -> S:
    """Commands are left as they are: they get the inputs in their environment, where a value is only data."""
    return replace(
        step,
        title=filled(step.title, values),
        task=filled(step.task, values),
        confirm=step.confirm and (filled(step.confirm, values) or step.confirm),
        save=step.save and filled(step.save, values),
        sources=step.sources and tuple(filled(glob, values) for glob in step.sources),
    )
