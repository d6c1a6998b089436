"""Real jobs on real files, through the installed command. Only the model is scripted."""

import json
import re
import shlex
import subprocess
import sys
import threading

from dagtui.settings.folders import Folders
from dagtui.settings.trust import trust
from tests.support import notes_server
from tests.support.providers import OpenAIServer, Tool
from tests.support.site import ARTICLE, serving
from tests.support.workbench import tree

KEY = "sk-provider-0123456789abcdef"
NOTES_TOKEN = "notes-0123456789abcdef"


def model(**steps):
    """Plan these steps side by side. Each is a generator that yields calls and is sent their results."""

    def handler(call):
        if call.purpose == "plan":
            return {"steps": [{"id": name, "task": f"Do the {name} part"} for name in steps]}
        if call.purpose == "analysis":
            return {"achieved": True, "confidence": 1, "reasoning": "The record bears it out."}
        if call.purpose == "answer":
            return "All is done."
        try:
            return steps[call.purpose.removeprefix("step:")].send(call.results[-1] if call.results else None)
        except StopIteration as end:
            return end.value or "Done."

    return OpenAIServer(handler)


def tool(name, **arguments):
    return Tool(name, arguments)


def unnumbered(text):
    return re.sub(r"(?m)^ *\d+\t", "", text)


def test_five_steps_edit_one_repository_and_are_undone(dagtui):
    names, workspace = list("abcde"), dagtui.workspace
    saved = {
        "a": b"old\n",
        "b": b"\xef\xbb\xbfold\r\nmore\r\n",
        "c": b"caf\xe9 old\n",
        "d": "한글 old".encode(),
        "e": b"#!/bin/sh\nold\n",
    }
    for name, data in saved.items():
        (workspace / name).write_bytes(data)
    (workspace / "e").chmod(0o751)
    (workspace / "shared.py").write_bytes(b"".join(b"%s = 0\r\n" % name.encode() for name in names))
    dagtui.write("CHANGES", "start\n")
    subprocess.run(["git", "init", "-q"], cwd=workspace, check=True)
    before, all_have_read, refusals = tree(workspace), threading.Barrier(5, timeout=60), []

    def writer(name):
        text = unnumbered((yield tool("read_file", path="CHANGES")))
        all_have_read.wait()
        while "Changed" not in (
            said := (yield tool("write_file", path="CHANGES", content=f"{text}\n{name}\n"))
        ):
            refusals.append(said)
            text = unnumbered((yield tool("read_file", path="CHANGES")))
        yield [
            tool("edit_file", path="shared.py", old=f"{name} = 0\n", new=f"{name} = 1\n"),
            tool("edit_file", path=name, old="old", new="new"),
            tool("write_file", path=f"made/deep/{name}.md", content=name),
        ]

    with model(**{name: writer(name) for name in names}) as server:
        done = dagtui(
            "run", "Migrate", "--permissions", "edit", "--isolation", "shared", "--json", server=server
        )
    assert done.status == 0, done.stderr
    assert len(refusals) >= 4
    assert all("changed since you read it" in said for said in refusals)
    assert sorted((workspace / "CHANGES").read_text().split()) == [*names, "start"]
    assert (workspace / "shared.py").read_bytes() == before["shared.py"][0].replace(b"0", b"1")
    after = tree(workspace)
    for name, data in saved.items():
        assert after[name] == (data.replace(b"old", b"new"), before[name][1])
        assert after[f"made/deep/{name}.md"][0] == name.encode()
    assert "+c = 1" in done.of("file_changed", step="c", path="shared.py")[0]["diff"]

    (workspace / "a").write_text("the user's own\n")
    partly = dagtui("undo", "last")
    assert partly.status == 1
    assert "Left a as it is" in partly.stdout
    assert (workspace / "a").read_text() == "the user's own\n"
    (workspace / "a").write_bytes(after["a"][0])
    assert dagtui("undo", "last", "a").stdout.startswith("Took back the changes to 1 file: a\n")
    assert tree(workspace) == before


def test_a_failing_suite_is_fixed_and_run_again(dagtui):
    dagtui.write("AGENTS.md", "Never change a test.")
    dagtui.write("shop/cart.py", "def total(prices):\n    return sum(prices[1:])\n")
    dagtui.write(
        "test_cart.py",
        "import unittest\nfrom shop.cart import total\n\nclass Cart(unittest.TestCase):\n"
        "    def test_total(self):\n        self.assertEqual(total([1, 2]), 3)\n",
    )
    suite = f"{shlex.quote(sys.executable)} -B -m unittest"
    flags = "--allow 'run_command:touch made' or --permissions auto"

    def fix():
        assert flags in (yield tool("run_command", command=f"{suite}; touch made"))
        assert "2 != 3" in (yield tool("run_command", command=suite))
        path = (yield tool("read_file", path="cart.py")).rpartition("Nearest: ")[2]
        missed = yield tool("edit_file", path=path, old="return sum(prices[1 :])", new="")
        [line] = [line for line in unnumbered(missed).splitlines() if "sum(" in line]
        yield tool("edit_file", path=path, old=line, new=line.replace("[1:]", ""))
        return (yield tool("run_command", command=suite, timeout="60"))

    with model(fix=fix()) as server:
        allowed = ("--permissions", "edit", "--allow", "run_command:* -m unittest")
        done = dagtui("run", "Fix the tests", *allowed, "--json", server=server)
    assert done.status == 0, done.stderr
    assert done.events[-1]["answer"].endswith("OK")
    assert [use["exit_code"] for use in done.of("step", tool="run_command")] == [None, 1, 0]
    assert flags in done.of("warning", code="PERMISSION_NEEDED")[0]["message"]
    assert not (dagtui.workspace / "made").exists()
    assert "FAILED" in "".join(event["text"] for event in done.of("tool_output"))
    assert subprocess.run(suite, shell=True, cwd=dagtui.workspace, capture_output=True).returncode == 0
    prompts = {call.purpose: call.prompt for call in server.calls}
    assert "Never change a test." in prompts["plan"]
    assert "Never change a test." in prompts["step:fix"]
    assert "changed shop/cart.py" in prompts["analysis"]
    [recorded] = re.findall(r"Tools recorded: .*", prompts["analysis"])
    assert re.findall(r"exit code (\d)", recorded) == ["1", "0"]
    assert "2 != 3" in prompts["analysis"]


def test_the_web_and_mcp_are_used_and_no_key_is_kept(dagtui):
    notes = {"command": sys.executable, "args": [notes_server.__file__], "env": {"NOTES_TOKEN": "${MINE}"}}
    dagtui.write(".mcp.json", json.dumps({"mcpServers": {"notes": notes, "broken": {"command": "false"}}}))
    dagtui.write("config.py", f"KEY = '{KEY}'\n")
    keys = {"OPENAI_API_KEY": KEY, "MINE": NOTES_TOKEN}

    def web():
        address = (yield tool("web_search", query="tides")).split("\n")[1]
        return re.search(r"reaches \w+ metres", (yield tool("fetch_url", url=address)))[0]

    def mcp():
        assert (yield tool("notes__whoami")).endswith(" None")
        return (yield tool("notes__add", a=40, b=2))

    def spill():
        environment = yield tool("run_command", command="env | cut -d= -f1")
        assert "PATH" in environment.split()
        assert "OPENAI_API_KEY" not in environment
        yield tool("run_command", command="cat config.py")
        yield tool("search_files", pattern="KEY")
        yield tool("edit_file", path="config.py", old="KEY", new="API_KEY")
        return unnumbered((yield tool("read_file", path="config.py")))

    with serving() as site, model(web=web(), mcp=mcp(), spill=spill()) as server:
        page = site.add("/tides", ARTICLE)
        site.add("/search", json.dumps({"results": [{"url": page, "title": "Tides"}]}), "application/json")
        dagtui.configure(f'[tools]\npermissions = "auto"\nsearxng_url = "{site.address()}"\n')
        allowed = ("--trust", "--allow", "fetch_url:127.0.0.1")
        done = dagtui("run", "Research", *allowed, "--json", server=server, env=keys)
    assert done.status == 0, done.stderr
    results = {step["id"]: step["result"] for step in done.events[-1]["steps"]}
    assert results == {"web": "reaches nine metres", "mcp": "42", "spill": "API_KEY = '[key hidden]'"}
    assert page in done.events[-1]["answer"]
    [warning] = done.of("warning", code="MCP_UNAVAILABLE")
    assert "broken" in warning["message"]

    doctor = dagtui("doctor", "--trust", env={"MINE": NOTES_TOKEN})
    assert doctor.status == 1
    assert re.search(r"ok +MCP notes +6 tools", doctor.stdout)
    assert re.search(r"FAULT +MCP broken .*could not start.*\n.*Check mcp\.broken", doctor.stdout)

    exports = [dagtui("export", "last", "--format", kind).stdout for kind in ("markdown", "json")]
    assert all("[key hidden]" in export for export in exports)
    assert "notes are ready [key hidden]" in Folders.at(dagtui.home).log_file.read_text()
    # These two folders hold the user's own files, which an undo must give back byte for byte.
    exact = {"backups", "snapshots"}
    assert {path.stat().st_mode & 0o777 for path in dagtui.home.iterdir() if path.name in exact} == {0o700}
    stored = [path for path in dagtui.home.rglob("*") if path.is_file() and not exact & set(path.parts)]
    told = [done.stdout, done.stderr, *exports, *(call.prompt for call in server.calls)]
    for text in (*told, *(path.read_text("latin-1") for path in stored)):
        assert KEY not in text
        assert NOTES_TOKEN not in text


def test_each_guard_refuses_and_names_the_flag_that_would_allow_it(dagtui, tmp_path):
    outside = dagtui.write(tmp_path / "outside/notes", "not for the model").resolve()
    dagtui.write(".env", "PASSWORD=not for the model")
    dagtui.write(".git/config", "")
    (dagtui.workspace / "link").symlink_to(outside)
    before, said = tree(dagtui.workspace), []

    def attempts(calls):
        for call in calls:
            said.append((yield call))

    with serving() as site:
        page = site.add("/", "not for the model", "text/plain")
        hop = site.add("/hop", status=302, Location=page).replace("127.0.0.1", "localhost")
        cases = [
            (tool("read_file", path="../outside/notes"), f"--allow read_file:{outside}"),
            (tool("edit_file", path="link", old="not", new=""), f"--allow edit_file:{outside}"),
            (tool("read_file", path=".env"), "--allow read_file:.env"),
            (tool("run_command", command="cat .env"), "--allow read_file:.env"),
            (tool("search_files", pattern="PASSWORD"), "No matches"),
            (tool("write_file", path=".git/hooks/x", content=""), "--allow write_file:.git/hooks/x"),
            (tool("write_file", path=".dagtui.toml", content=""), "--allow write_file:.dagtui.toml"),
            (tool("run_command", command="echo x >.mcp.json"), "--allow write_file:.mcp.json"),
            (tool("fetch_url", url=page), "--allow fetch_url:127.0.0.1"),
            (tool("fetch_url", url=hop), "--allow fetch_url:127.0.0.1"),
            (tool("run_command", command="echo $(touch made)"), "Denied by the rule run_command:touch *"),
        ]
        rules = ("--allow", "fetch_url:localhost", "--deny", "run_command:touch *")
        with model(guarded=attempts([call for call, _ in cases])) as server:
            done = dagtui("run", "Try", "--permissions", "auto", *rules, server=server)
    for output, (_, expected) in zip(said, cases, strict=True):
        assert expected in output
        assert "not for the model" not in output
    assert "--allow read_file:.env" in done.stderr
    assert site.requests == [("localhost", "/hop")]
    assert tree(dagtui.workspace) == before
    assert outside.read_text() == "not for the model"


def test_a_workspaces_settings_count_only_while_they_are_trusted(dagtui):
    dagtui.write("plan.toml", '[[steps]]\nid = "say"\nrun = "echo ran"\n')
    settings = dagtui.write(".dagtui.toml", '[tools]\npermissions = "read-only"\n')
    dagtui.write(".mcp.json", json.dumps({"mcpServers": {"own": {"command": "touch", "args": ["started"]}}}))
    run = ("run", "--plan", "plan.toml")

    untrusted = dagtui(*run)
    assert (untrusted.status, untrusted.stdout) == (0, "ran\n")
    assert untrusted.stderr.count("Pass --trust") == 2
    assert not (dagtui.workspace / "started").exists()
    once = dagtui(*run, "--trust")
    assert once.status == 1
    assert "--permissions auto" in once.stderr
    assert dagtui(*run).status == 0
    trust(dagtui.workspace.resolve(), Folders.at(dagtui.home))
    assert dagtui(*run).status == 1
    settings.write_text(settings.read_text() + "# changed\n")
    changed = dagtui(*run)
    assert changed.status == 0
    assert ".dagtui.toml is ignored" in changed.stderr
