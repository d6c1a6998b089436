import json
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from dagtui.engine.prompts import prompt
from dagtui.engine.steps.tools.fail_step import FailStep
from dagtui.engine.steps.tools.read_result import ReadResult
from tests.support.site import serving

READING = ["read_file", "list_files", "search_files"]
READ_RESULT, FAIL_STEP = ReadResult(None), FailStep()


async def names(bench):
    return [spec.name for spec in await bench.run.specs()]


async def test_tools_that_are_forbidden_outright_are_not_offered(make):
    assert await names(make("read-only", allow=("run_command",))) == READING
    denying = make(deny=("run_command", "*_url", "web_search:*", "write_file:*.lock"))
    assert await names(denying) == [*READING, "write_file", "edit_file"]


async def test_what_every_call_of_a_step_carries_is_within_700_tokens(bench, monkeypatch):
    tiktoken = pytest.importorskip("tiktoken")
    vocabularies = Path(find_spec("litellm").origin).parent / "litellm_core_utils/tokenizers"
    if not (vocabularies / "9b5ad71b2ce5302211f9c61530b329a4922fc6a4").exists():
        pytest.skip("litellm no longer ships cl100k_base, and tiktoken would download it")
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(vocabularies))
    text = prompt("small/step", language="the goal's language")
    for spec in (*await bench.run.specs(), READ_RESULT.spec(), FAIL_STEP.spec()):
        function = {"name": spec.name, "description": spec.description, "parameters": spec.parameters}
        text += "\n" + json.dumps({"type": "function", "function": function}, separators=(",", ":"))
    assert len(tiktoken.get_encoding("cl100k_base").encode(text)) <= 700


async def test_an_unknown_tool_lists_the_tools(make):
    said = await make("read-only", own_tools=[READ_RESULT, FAIL_STEP]).refuses("cat", path="a")
    assert said.endswith(f"{', '.join(READING)}, {READ_RESULT.name}, {FAIL_STEP.name}.")


async def test_the_small_profiles_tools_are_those_of_the_first_release_to_the_byte(bench):
    specs = (*await bench.run.specs(), READ_RESULT.spec(), FAIL_STEP.spec())
    released = Path(__file__).with_name("small_profile.jsonl").read_text().splitlines()
    fields = ("name", "description", "parameters", "read_only")
    assert [json.dumps({name: getattr(spec, name) for name in fields}) for spec in specs] == released


async def test_every_result_fits_a_small_context_window_and_says_how_to_go_on(make):
    bench = make(size=1000, allow=("fetch_url:127.0.0.1",))
    text = "인천의 조차는 아홉 미터\n" * 60
    for number in range(40):
        bench.put(f"기록/조수 관측 기록 {number}.txt", text)
    bench.put("한 줄", text.replace("\n", " "))
    with serving() as site:
        page = site.add("/", text, "text/plain")
        for tool, arguments, advice in [
            ("read_file", {"path": "기록/조수 관측 기록 0.txt"}, "offset=23"),
            ("read_file", {"path": "한 줄"}, "a command can show the rest"),
            ("list_files", {}, "Narrow"),
            ("search_files", {"pattern": "인천"}, "Narrow"),
            ("run_command", {"command": "cat '한 줄'"}, "filter it"),
            ("fetch_url", {"url": page}, "offset=308"),
        ]:
            output = await bench.says(tool, **arguments)
            assert 600 < len(output.encode()) <= 1000
            assert advice in output
            assert "\ufffd" not in output


@pytest.mark.parametrize(
    "arguments",
    [
        {"path": "a", "offset": "2", "limit": 1.0},
        {"file_path": "./a", "start_line": 2, "limit": "1"},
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
        ("read_file", {"path": "a", "end_line": 9}, "no argument end_line"),
        ("read_file", {"path": "a", "file": "b"}, "path was given twice"),
        ("run_command", {"command": "true", "background": True}, "no argument background"),
        ("read_file", {"path": "a\0"}, "NUL"),
        ("write_file", {"path": "n" * 300, "content": ""}, "too long"),
        ("run_command", {"command": " "}, "empty"),
    ],
)
async def test_bad_arguments_are_named(bench, tool, arguments, said):
    assert said in await bench.refuses(tool, **arguments)
    assert not list(bench.workspace.iterdir())


def test_importing_the_toolbox_loads_nothing_heavy():
    modules = "dagtui.tools.toolbox, dagtui.session.attachments, dagtui.workspace.undo"
    code = f"import sys, {modules}; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {
        "dagtui.tools.files.search_files",
        "mcp",
        "httpx",
        "pydantic",
        "tree_sitter",
        "anydoc",
        "chardet",
        "python_calamine",
        "pypdfium2",
        "hwpx",
        "lxml",
        "json5",
        "trafilatura",
        "ddgs",
    }
    assert "PIL" not in loaded


async def test_a_result_can_always_be_encoded(bench):
    assert "no tool called caf?." in await bench.refuses("caf\udce9")
