import subprocess
import sys

import pytest

READING = ["read_file", "list_files", "search_files"]


async def names(bench):
    return [spec.name for spec in await bench.run.specs()]


async def test_tools_that_are_forbidden_outright_are_not_offered(make):
    assert await names(make("read-only", allow=("run_command",))) == READING
    denying = make(deny=("run_command", "*_url", "web_search:*", "write_file:*.lock"))
    assert await names(denying) == [*READING, "write_file", "edit_file"]


async def test_an_unknown_tool_lists_the_tools(make):
    assert "read_file, list_files, search_files" in await make("read-only").refuses("cat", path="a")


@pytest.mark.parametrize(
    "arguments",
    [
        {"path": "a", "offset": "2", "limit": 1.0},
        {"file_path": "./a", "offset": 2, "limit": "1", "encoding": "utf-8"},
    ],
)
async def test_arguments_are_taken_as_small_models_send_them(bench, arguments):
    bench.put("a", "one\ntwo\n")
    assert await bench.says("read_file", **arguments) == "two\n"
    assert await bench.says("read_file", path="a", offset=None, limit="") == "one\ntwo\n"


async def test_json_content_is_written_as_json(bench):
    await bench.says("write_file", path="a.json", content={"도시": 1})
    assert (bench.workspace / "a.json").read_text() == '{\n  "도시": 1\n}'


@pytest.mark.parametrize(
    ("tool", "arguments", "said"),
    [
        ("edit_file", {"path": "a"}, "needs old and new"),
        ("read_file", {"path": "a", "limit": "many"}, "limit must be a number"),
        ("run_command", {"command": "true", "timeout": "nan"}, "timeout must be a number"),
        ("read_file", {"path": ["a", "b"]}, "path must be one string"),
        ("write_file", {"path": "a", "content": "x", "append": True}, "no argument append"),
        ("write_file", {"path": "a", "content": "\ud83d"}, "cannot be used"),
        ("read_file", {"path": "a\0"}, "NUL"),
        ("write_file", {"path": "n" * 300, "content": ""}, "too long"),
        ("run_command", {"command": " "}, "empty"),
    ],
)
async def test_bad_arguments_are_named(bench, tool, arguments, said):
    assert said in await bench.refuses(tool, **arguments)
    assert not list(bench.workspace.iterdir())


def test_importing_the_toolbox_loads_nothing_heavy():
    code = "import sys, dagtui.tools.toolbox, dagtui.tools.attach, dagtui.tools.undo; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"mcp", "httpx", "pydantic", "tree_sitter", "pypdf", "mammoth", "trafilatura", "ddgs"}
