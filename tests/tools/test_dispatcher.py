from typing import Annotated, Literal

import pytest
from msgspec import Meta, Struct

from dagtui.redaction import remember_secret
from dagtui.tools import catalog
from dagtui.tools.tool import Tool, ToolResult


class Part(Struct):
    id: str
    after: tuple[str, ...] = ()


class Arguments(Struct):
    word: Annotated[str, Meta(description="What to say")]
    times: int | None = None
    loud: bool = False
    tone: Literal["flat", "warm"] = "flat"
    parts: tuple[Part, ...] = ()


class Echo(Tool[Arguments]):
    name = "echo"
    description = "Say a word"
    arguments = Arguments

    async def run(self, arguments, context):
        if arguments.word == "bug":
            raise KeyError("oops")
        return ToolResult(repr(arguments))


class OwnEcho(Echo):
    access = None


def test_each_tool_is_registered_under_its_own_name():
    assert [tool.name for tool in catalog.built_in_tools()] == list(catalog.TOOL_CLASSES)


def test_the_schema_comes_from_the_arguments():
    strings = {"type": "array", "items": {"type": "string"}}
    part = {"type": "object", "properties": {"id": {"type": "string"}, "after": strings}, "required": ["id"]}
    assert Echo().spec("full").parameters == {
        "type": "object",
        "properties": {
            "word": {"type": "string", "description": "What to say"},
            "times": {"type": "integer"},
            "loud": {"type": "boolean"},
            "tone": {"type": "string", "enum": ["flat", "warm"]},
            "parts": {"type": "array", "items": part},
        },
        "required": ["word"],
    }


def test_arguments_of_every_type_may_come_as_text():
    given = {"word": 7, "times": "2", "loud": "True", "tone": "", "parts": '[{"id": "a"}]'}
    assert Echo().read_arguments(given, "full") == Arguments("7", 2, True, "flat", (Part("a"),))


@pytest.mark.parametrize(
    ("given", "named"),
    [({"loud": "very"}, "loud"), ({"tone": "cold"}, "tone"), ({"parts": [{}]}, "`id` - at `parts[0]`")],
)
async def test_a_bad_argument_of_any_type_is_named(make, given, named):
    said = await make(own_tools=[OwnEcho()]).refuses("echo", word="a", **given)
    assert named in said.partition("\n")[0]


async def test_a_registered_tool_is_offered_and_needs_permission_by_default(make, monkeypatch):
    tools = [*catalog.built_in_tools(), Echo()]
    monkeypatch.setattr(catalog, "built_in_tools", lambda: tools)
    assert (await make().run.specs(profile="full"))[-1].name == "echo"
    assert "echo" not in [spec.name for spec in await make().run.specs(profile="small")]
    assert "word='a'" in await make(profile="full").says("echo", word="a")
    assert "--allow echo" in await make("edit", profile="full").refuses("echo", word="a")
    assert "Denied" in await make(profile="full", deny=('echo:*"rude"*',)).refuses("echo", word="rude")


async def test_the_engines_tools_are_forbidden_by_no_mode_rule_or_pattern(make):
    bench = make("read-only", deny=("echo",), own_tools=[OwnEcho()], patterns=["read_*"])
    assert "word='a'" in await bench.says("echo", word="a")
    assert await bench.refuses("list_files") == "You have no tool list_files. Yours are: read_file, echo."
    assert [spec.name for spec in await bench.run.specs(["read_*"])] == ["read_file"]


async def test_any_tools_keys_are_hidden_and_its_bugs_are_results(make):
    remember_secret("sk-echo-0123456789")
    bench = make(own_tools=[OwnEcho()])
    assert "word='[key hidden]'" in await bench.says("echo", word="sk-echo-0123456789")
    assert await bench.refuses("echo", word="bug") == "The tool failed: KeyError: 'oops'"
