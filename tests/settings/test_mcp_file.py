import json

import pytest

from dagtui.errors import UsageError
from dagtui.settings.folders import Folders
from dagtui.settings.load import load_settings
from dagtui.settings.schema import McpServer

ENTRY = '{"n": {"command": "run", "args": ["http://a/*b*/"]}}'


@pytest.fixture
def load(tmp_path):
    def load(contents, encoding="utf-8"):
        text = contents if isinstance(contents, str) else json.dumps(contents)
        (tmp_path / ".mcp.json").write_bytes(text.encode(encoding))
        return load_settings(tmp_path, Folders.at(tmp_path / "home"), trust=True)

    return load


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        ENTRY,
        f'{{"mcp": {{"servers": {ENTRY}}}}}',
        f'// Ours\r\n{{"$schema": "x", "inputs": [], /* all */\u00a0"mcpServers": {ENTRY},\r\n}}',
        '{"mcp": {"n": {"type": "local", "command": ["run", "http://a/*b*/",], "env": null}}}',
    ],
)
def test_each_programs_layout_gives_the_same_server(load, text, encoding):
    settings = load(text, encoding)
    assert settings.mcp == {"n": McpServer(command="run", args=("http://a/*b*/",))}
    assert not settings.mcp_warnings


def test_variables_are_filled_in(load, tmp_path, monkeypatch):
    monkeypatch.setenv("SET", "${kept}")
    (tmp_path / "vars").write_text("A=file\nB=file\n")
    args = ["${NO:-${NOR:-x}/y}", "${NO:-${SET}}", "${SET:-${NO}}", "${input:port}", '{"a": 1}', "${open"]
    entry = {
        "command": "n",
        "args": args,
        "cwd": "${workspaceFolder}/sub",
        "envFile": "vars",
        "env": {"B": 1},
    }
    settings = load({"inputs": [{"id": "port", "default": 80}], "servers": {"n": entry}})
    filled = ("x/y", "${kept}", "${kept}", "80", '{"a": 1}', "${open")
    env = {"A": "file", "B": "1"}
    assert settings.mcp == {"n": McpServer(command="n", args=filled, env=env, cwd=f"{tmp_path}/sub")}
    assert not settings.mcp_warnings


def test_a_bad_entry_is_a_warning_and_the_rest_are_kept(load):
    servers = {
        "good": {"serverUrl": "http://127.0.0.1:1/mcp"},
        "empty": {},
        "text": "npx server",
        "wrong": {"command": "n", "args": 3},
        "unset": {"command": "n", "env": {"TOKEN": "${env:NOT_SET}", "A": "b"}},
    }
    settings = load({"mcpServers": servers})
    assert settings.mcp == {
        "good": McpServer(url="http://127.0.0.1:1/mcp"),
        "unset": McpServer(command="n", env={"A": "b"}),
    }
    warnings = dict(settings.mcp_warnings)
    assert list(warnings) == ["empty", "text", "wrong", "unset"]
    assert "a command or a url" in warnings["empty"] and "NOT_SET" in warnings["unset"]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('{\n"a": }', "line 2"),
        ("```json\n{}\n```", "fence"),
        ("[" * 9999, "not valid"),
        (" " * 10**6 + "{}", "1 MB"),
    ],
    ids=range(4),
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(load, text, said):
    with pytest.raises(UsageError, match=said):
        load(text)
