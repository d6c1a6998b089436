import json

import pytest

from dagtui.engine.steps.tools.fail_step import FailStep
from dagtui.engine.steps.tools.read_result import ReadResult
from dagtui.tools.catalog import built_in_tools

COMMAND_TOOLS = ["run_command", "command_output", "stop_command"]
GOOD = {"string": "x", "integer": 1, "number": 1, "boolean": True}


async def names(bench, patterns=None):
    return [spec.name for spec in await bench.run.specs(patterns, profile="full")]


async def test_the_full_descriptions_are_under_5500_bytes(bench):
    specs = (*await bench.run.specs(profile="full"), ReadResult(None).spec("full"), FailStep().spec("full"))
    sent = [
        {"name": each.name, "description": each.description, "parameters": each.parameters} for each in specs
    ]
    assert len(specs) == len(built_in_tools()) + 2
    assert len(json.dumps(sent).encode()) < 5500


async def test_the_background_tools_come_and_go_with_run_command(make):
    assert await names(make(), ["run_command"]) == COMMAND_TOOLS
    for bench in (make("read-only"), make(deny=("run_command",))):
        assert not set(await names(bench)) & set(COMMAND_TOOLS)
    assert "no tool called command_output" in await make().refuses("command_output", id=1)


@pytest.mark.parametrize("tool", built_in_tools(), ids=lambda tool: tool.name)
async def test_every_bad_missing_or_unknown_argument_is_named(make, tool):
    bench, schema = make("read-only", profile="full"), tool.spec("full").parameters
    good = {name: GOOD[each["type"]] for name, each in schema["properties"].items()}
    faults = {name: good | {name: [[]]} for name in good if name != "content"} | {
        "colour": good | {"colour": 1}
    }
    missing = {name: good | {name: None} for name in schema.get("required", ())}
    for name, arguments in (*faults.items(), *missing.items()):
        result = await bench.step("a").call("1", tool.name, arguments)
        cause, cure = result.output.split("\n")
        assert result.failed and name in cause and cure.startswith("Its arguments are")


async def test_a_result_names_the_workspace_paths_that_it_touched(make, tmp_path):
    bench = make(profile="full", allow=("read_file:../outside",), deny=("read_file:private/",))
    for name in ("src/a.py", "private/b", "../outside"):
        bench.put(name, "x")
    for tool, arguments, paths in [
        ("read_file", {"path": str(bench.workspace / "src/a.py")}, ("src/a.py",)),
        ("write_file", {"path": "docs/new.md", "content": ""}, ("docs/new.md",)),
        ("edit_file", {"path": "./src/a.py", "old": "x", "new": "y"}, ("src/a.py",)),
        ("search_files", {"pattern": "y", "path": "src/"}, ("src",)),
        ("run_command", {"command": "false", "directory": "src"}, ("src",)),
        ("read_file", {"path": "../outside"}, ()),
        ("read_file", {"path": "private/b"}, ()),
    ]:
        assert (await bench.call(tool, **arguments)).paths == paths


async def test_a_readable_folder_is_read_unasked_and_nothing_more(make, tmp_path):
    (tmp_path / "skill").symlink_to("real")
    bench = make(readable=(tmp_path / "skill",))
    for name in ("../real/SKILL.md", "../real/.env", "../other"):
        bench.put(name, "text")
    (tmp_path / "real/link").symlink_to(tmp_path / "other")
    assert await bench.says("read_file", path="../skill/SKILL.md") == "text"
    assert (await bench.says("search_files", pattern="text", path="../skill")).endswith("SKILL.md:1:text")
    for path in ("../skill/.env", "../skill/link", "../skill/../other"):
        assert "Not allowed" in await bench.refuses("read_file", path=path)
    assert "outside the workspace" in await bench.refuses("write_file", path="../skill/new", content="")


async def test_the_engine_can_ask_whether_a_call_would_go_ahead(make):
    bench = make("ask", interactive=True, deny=("read_file:private",))
    allowed = [await bench.step("a").allows("read_file", {"path": path}) for path in ("a", ".env", "private")]
    assert allowed == [True, False, False]
    assert not await bench.step("a").allows("run_command", {"command": "true"})
    assert not await make(patterns=["fetch_url"]).step("a").allows("read_file", {"path": "a"})
    assert not bench.events
