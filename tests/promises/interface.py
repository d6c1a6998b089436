"""All that a script, a settings file or a program can rely on, as short statements by topic.

At each release, run `python -m tests.promises.interface` with that release installed, to write its list
beside this file. `test_interface.py` holds every later dagtui to every such list. A statement is worded so
that an addition leaves it true and a break makes it disappear.
"""

import ast
import asyncio
import enum
import inspect
import json
import os
import re
import signal
import sys
import tempfile
from pathlib import Path

import click
import msgspec.inspect

import dagtui
from dagtui.cli.commands import dagtui as command_line
from dagtui.cli.options import invocation
from dagtui.models.providers import PROVIDERS
from dagtui.plan.aliases import PLAN_KEYS, STEP_KEYS
from dagtui.plan.file_keys import INPUT_SPELLINGS, PLAN_SPELLINGS, STEP_SPELLINGS
from dagtui.settings.load import ENVIRONMENT
from dagtui.settings.schema import Settings
from dagtui.ui.actions import COMMANDS
from dagtui.ui.appearance.themes import ThemeFile, shipped_themes
from dagtui.ui.key_list import action_names
from tests.promises.statements import of_fields, of_signature, of_table
from tests.support.installed import Installed
from tests.support.providers import OpenAIServer

DOCS = Path(__file__).parents[2] / "docs"
SESSION_METHODS = ("start", "listen", "send", "resume", "submit")
# The docs name these too, but they are a placeholder, or belong to the system or to Hugging Face's client.
_NOT_OUR_VARIABLES = {"RUN", "STEP", "HF_ENDPOINT", "HF_TOKEN", "HOME", "PATH"}


def commands(_):
    subcommands = {f"dagtui {name}": command for name, command in command_line.commands.items()}
    for name, command in {"dagtui": command_line, **subcommands}.items():
        parameters = command.get_params(click.Context(command, **command_line.context_settings))
        yield f"{name} requires {sum(parameter.required for parameter in parameters)} of its arguments"
        arguments = [parameter for parameter in parameters if isinstance(parameter, click.Argument)]
        for position, argument in enumerate(arguments, 1):
            yield f"{name}: argument {position} is {argument.human_readable_name}, nargs {argument.nargs}"
        for option in (parameter for parameter in parameters if isinstance(parameter, click.Option)):
            for flag in option.opts:
                kind = "a flag" if option.is_flag else "repeatable" if option.multiple else "an option"
                yield f"{name} {flag} is {kind}"
                yield from (f"{name} {flag} accepts {each}" for each in getattr(option.type, "choices", ()))
                if isinstance(option.default, str):
                    yield f"{name} {flag} defaults to {option.default}"


def options(_):
    """Say which setting each option overrides."""
    run = command_line.commands["run"]
    for option in (parameter for parameter in run.params if isinstance(parameter, click.Option)):
        value = "read_file" if option.multiple else getattr(option.type, "choices", ["1"])[0]
        given = run.make_context("run", [option.opts[0], *([] if option.is_flag else [value])]).params
        try:
            yield from (f"{option.opts[0]} sets {key}" for key in invocation(given).overrides)
        except dagtui.DagtuiError:
            yield f"{option.opts[0]} refuses {value}"


def environment(_):
    yield from (f"{variable} sets {key}" for variable, key in ENVIRONMENT.items())
    yield from (f"{provider.key_variable} is the key of {provider.prefix}" for provider in PROVIDERS)
    named = set(re.findall(r"`\$?([A-Z][A-Z_]+)`", _docs())) - _documented_codes() - _NOT_OUR_VARIABLES
    yield from (f"{variable} is in the docs and the source" for variable in named & _string_literals())


def settings(_):
    statements = of_table("", msgspec.inspect.type_info(Settings))
    return (each for each in statements if not each.startswith("mcp_warnings"))  # No user sets that.


def keys(_):
    yield from (f"{name} can be bound" for name in action_names())
    yield from (f"/{name} is a command" for name in COMMANDS)


def themes(_):
    yield from (f"{file.stem} is shipped" for file in shipped_themes().glob("*.toml"))
    yield from of_table("", msgspec.inspect.type_info(ThemeFile))


def plan_files(_):
    for owner, table in (("a plan", PLAN_KEYS), ("a step", STEP_KEYS)):
        for key, aliases in table.items():
            yield from (f"{name} gives the {key} of {owner}" for name in (key, *aliases))
    in_files = {"a plan": PLAN_SPELLINGS, "a step": STEP_SPELLINGS, "an input": INPUT_SPELLINGS}
    for owner, spellings in in_files.items():
        yield from (f"{name} gives the {key} of {owner} in a file" for name, key in spellings.items())


def tools(scratch):
    """Describe the tools that a model is offered, in a step that may read a result, ask and add steps."""

    async def run(server):
        model = {"model": server.model, "api_base": server.api_base}
        async with dagtui.open_session(
            scratch, {"models.smart": model, "tools.permissions": "auto"}, interactive=True
        ) as session:
            await session.start("Go", plan=dagtui.load_plan(plan))

    plan = scratch / "plan.json"
    looking = {"id": "b", "task": "Look", "needs": "a", "may_add_steps": True}
    plan.write_text(json.dumps([{"id": "a", "run": "seq 99999"}, looking]))
    with OpenAIServer(lambda call: "Done.") as server:
        asyncio.run(run(server))
    for tool in (offered["function"] for offered in server.wait_for("step:b").body["tools"]):
        name, schema = tool["name"], tool["parameters"]
        yield f"{name} requires ({', '.join(sorted(schema.get('required', ())))})"
        for argument, accepted in schema["properties"].items():
            types = re.findall(r'"(string|integer|number|boolean)"', json.dumps(accepted))
            types += ["integer"] * ("number" in types)
            yield from (f"{name}.{argument} accepts {type}" for type in types)


def events(_):
    described = set()
    for name, kind in _classes(dagtui.events):
        if issubclass(kind, enum.Enum):
            yield from (f"{name}.{member.name} is {member.value!r}" for member in kind)
        elif issubclass(kind, msgspec.Struct):
            yield from of_signature(name, kind)
            yield from of_fields(msgspec.inspect.type_info(kind), described)
            bases = [base.__name__ for base in kind.__mro__[1:] if base.__module__.startswith("dagtui")]
            yield from (f"{name} is a kind of {base}" for base in bases)
            yield from (
                f"{name}.{each} is a property"
                for each, value in vars(kind).items()
                if type(value) is property
            )


def codes(_):
    """List the codes of warnings and of plan faults."""
    return (f"{code} is in the docs and the source" for code in _documented_codes() & _string_literals())


def exit_statuses(scratch):
    with Installed(scratch / "workspace", scratch / "home") as installed:
        plans = {
            "passes": "true",
            "fails": "false",
            "waits": "while echo on; do sleep 0.1; done",
            "empty": "",
        }
        for name, command in plans.items():
            installed.write(f"{name}.toml", f'[[steps]]\nid = "a"\nrun = "{command}"\n')
        cases = {
            "an achieved run": ["run", "--plan", "passes.toml"],
            "a failed step": ["run", "--plan", "fails.toml"],
            "a faulty plan file": ["run", "--plan", "empty.toml"],
            "an unknown option": ["run", "--no-such-option"],
            "a wrong setting": ["run", "--plan", "passes.toml", "--max-rounds", "0"],
            "a goal with no model": ["run", "Go"],
            "an unknown run": ["export", "zzz"],
        }
        yield from (f"{case} gives {installed(*arguments).status}" for case, arguments in cases.items())
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGPIPE):
            # A signal that this process ignores, as it may under nohup, would be ignored by the command too.
            before = signal.signal(number, lambda *_: None)
            live = installed.start("run", "--plan", "waits.toml", "--json")
            signal.signal(number, before)
            live.until(type="tool_output")
            if number == signal.SIGPIPE:
                live.process.stdout.close()
                yield f"output that nobody reads gives {live.process.wait()}"
            else:
                yield f"{number.name} gives {live.finish(number).status}"


def library(_):
    yield from (f"{name} is exported" for name in dagtui.__all__ if hasattr(dagtui, name))
    for name in ("open_session", "load_plan", "DagtuiError"):
        yield from of_signature(name, getattr(dagtui, name))
    for name in ("to_json", "from_json"):
        yield from of_signature(f"events.{name}", getattr(dagtui.events, name))
        yield from of_signature(f"commands.{name}", getattr(dagtui.commands, name))
    for name in SESSION_METHODS:
        method = getattr(dagtui.Session, name)
        yield f"Session.{name} is {'async' if inspect.iscoroutinefunction(method) else 'not async'}"
        yield from of_signature(f"Session.{name}", method)
    for name, kind in _classes(dagtui.commands):
        yield from of_signature(f"commands.{name}", kind)
        if issubclass(kind, msgspec.Struct):
            described = msgspec.inspect.type_info(kind)
            yield f"commands.{name} is written with {described.tag_field} {described.tag!r}"
            yield from of_table(f"commands.{name}", described)
    yield from (f"DagtuiError has {name}" for name in vars(dagtui.DagtuiError("A cause.", "A cure.")))


# Each takes an empty folder to work in.
TOPICS = {
    topic.__name__: topic
    for topic in (
        *(commands, options, environment, settings, keys, themes, plan_files),
        *(tools, events, codes, exit_statuses, library),
    )
}


def _classes(module):
    members = inspect.getmembers(module, inspect.isclass)
    return [(name, kind) for name, kind in members if kind.__module__.startswith(module.__name__)]


def _docs():
    return "\n".join(page.read_text(encoding="utf-8") for page in DOCS.glob("*.md"))


def _documented_codes():
    tables = re.findall(r"(?m)^\| `?code`? \|.*\n((?:\|.*\n)+)", _docs())
    first_cells = (row.split("|")[1] for table in tables for row in table.splitlines())
    return set(re.findall(r"`([A-Z_]+)`", " ".join(first_cells)))


def _string_literals():
    trees = (ast.parse(file.read_bytes()) for file in Path(dagtui.__file__).parent.rglob("*.py"))
    return {node.value for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Constant)}


def main():
    target = Path(__file__).with_name(f"release-{dagtui.__version__}.json")
    if target.exists():
        sys.exit(f"{target} exists, and a release's list must not change.")
    promised = {}
    # dagtui must find no model, key or setting of whoever runs this. The server lists no models.
    with OpenAIServer(None) as server:
        for name, topic in TOPICS.items():
            with tempfile.TemporaryDirectory() as scratch:
                path = os.environ["PATH"]
                os.environ.clear()
                os.environ.update(PATH=path, HOME=scratch, DAGTUI_HOME=f"{scratch}/home")
                os.environ.update(OLLAMA_HOST=server.address, LM_STUDIO_API_BASE=server.address)
                os.environ.update(PYTHON_KEYRING_BACKEND="keyring.backends.fail.Keyring")
                promised[name] = sorted(set(topic(Path(scratch))))
    target.write_text(json.dumps(promised, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
