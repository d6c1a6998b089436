import asyncio
import base64
import os
import re
import sys
from contextlib import nullcontext

import PIL.Image
from msgspec.structs import replace

from dagtui.events import Warned
from dagtui.messages import Image
from dagtui.settings.schema import McpServer
from dagtui.tools.mcp import connection
from dagtui.tools.mcp.schemas import safe_name
from dagtui.tools.mcp.servers import check_mcp
from dagtui.tools.protocol import StepScope
from tests.support import notes_server
from tests.support.workbench import is_running

NOTES = McpServer(command=sys.executable, args=(notes_server.__file__,), env={"NOTES_USER": "me"})


async def test_a_stdio_server_from_start_to_death_and_back(make, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-not-for-servers")
    bench = make(mcp={"notes": NOTES}, deny=('notes__add:*"a": 13*',))
    await bench.toolbox.warm_up()
    try:
        specs = {spec.name: spec for spec in await bench.run.specs()}
        assert specs["notes__notes_find"].parameters["properties"]["times"]["default"] is None
        assert await bench.says("notes__add", a="2", b=None) == "3"
        assert "Denied" in await bench.refuses("notes__add", a=13)
        assert "no such note" in await bench.refuses("notes__notes_find", word="nothing")
        assert "Cut at" in await bench.says("notes__notes_find", word="x", times=40_000)
        assert (await bench.says("notes__whoami")).endswith(" me None")
        assert "notes are ready" in bench.folders.log_file.read_text()
        with monkeypatch.context() as patch:
            patch.setattr(connection, "CALL_TIMEOUT", 0.01)
            assert "no answer" in await bench.refuses("notes__hang")
        assert "has stopped" in await bench.refuses("notes__die")
        assert "has stopped" in await bench.refuses("notes__add", a=1)
        assert "notes__add" not in [spec.name for spec in await bench.run.specs()]
        assert [warning.code for warning in bench.heard(Warned)] == ["MCP_UNAVAILABLE"] * 2
        bench.new_run()
        pid = (await bench.says("notes__whoami")).split()[0]
    finally:
        await bench.toolbox.aclose()
    assert not is_running(pid)


async def test_a_servers_image_is_checked_and_given_to_a_model_that_sees(make):
    bench = make(mcp={"notes": NOTES}, sees_images=True)
    PIL.Image.new("RGB", (8, 6)).save(picture := bench.workspace / "a.png")
    try:
        result = await bench.call("notes__screenshot", path="a.png")
        assert result.output == "Here it is.\n[Attachment 1 is an image of 8 by 6 pixels.]"
        assert result.images == (Image("image/png", base64.b64encode(picture.read_bytes()).decode()),)
        blind = await bench.run.for_step(StepScope(1, "b", nullcontext)).call(
            "1", "notes__screenshot", {"path": "a.png"}
        )
        assert not blind.images and "cannot see images" in blind.output
        picture.write_text("Not a picture")
        broken = await bench.call("notes__screenshot", path="a.png")
        assert not broken.images and "Attachment 1 cannot be read as an image" in broken.output
    finally:
        await bench.toolbox.aclose()


async def test_streamable_http_asks_like_a_command_and_its_death_is_reported(make):
    server = await asyncio.create_subprocess_exec(NOTES.command, *NOTES.args, "--http", stdout=-1)
    try:
        url = f"http://127.0.0.1:{int(await server.stdout.readline())}/mcp"
        bench = make("edit", mcp={"web": McpServer(url=url)}, allow=("web__a*",))
        assert await bench.says("web__add", a=2, b=3) == "5"
        assert "--allow web__whoami" in await bench.refuses("web__whoami")
    finally:
        server.kill()
        await server.wait()
    assert "has stopped" in await bench.refuses("web__add", a=1)
    assert bench.heard(Warned)[-1].code == "MCP_UNAVAILABLE"
    await bench.toolbox.aclose()


async def test_servers_that_fail_or_hang_are_reported_and_ended(make, monkeypatch):
    monkeypatch.setattr(connection, "START_TIMEOUT", 1)
    servers = {
        "absent": McpServer(command="no-such-server"),
        "quits": McpServer(command="false"),
        "silent": McpServer(command="sh", args=("-c", "trap '' TERM; echo $$ >pid; sleep 600")),
    }
    bench = make(mcp=servers)
    reports = await check_mcp(bench.settings, bench.workspace, bench.folders)
    for report, said in zip(reports, ["was not found", "could not start", "did not start in"], strict=True):
        assert said in report.fault.cause
    assert not is_running(int((bench.workspace / "pid").read_text()))


def test_a_server_that_ignores_the_end_of_its_input_does_not_outlive_kill_9(dagtui, tmp_path):
    os.mkfifo(held := dagtui.workspace / "held")
    (temporary := tmp_path / "temporary").mkdir()
    script = "trap '' TERM; exec >held; sleep 30 & echo up; wait; echo late"
    dagtui.configure(f'[mcp.deaf]\ncommand = "sh"\nargs = ["-c", "{script}"]')
    live = dagtui.start("doctor", env={"TMPDIR": str(temporary)})
    with held.open() as pipe:
        assert pipe.readline() == "up\n"
        live.process.kill()
        assert pipe.read() == ""
    assert list(temporary.iterdir()) == []


async def test_the_run_goes_on_without_a_server(make):
    bench = make(mcp={"absent": McpServer(command="no-such-server")})
    assert await bench.run.specs() == await make().run.specs()
    await bench.run.specs()
    [warning] = bench.heard(Warned)
    assert "no-such-server" in warning.message


async def test_servers_follow_new_settings_and_their_keys_are_hidden(make):
    bench = make(mcp={"absent": McpServer(command="no-such-server")})
    await bench.run.specs()
    key = "notes-0123456789abcdef"
    notes = replace(NOTES, env={"NOTES_USER": key, "NOTES_TOKEN": key})
    bench.toolbox.configure(replace(bench.settings, mcp={"notes": notes}))
    bench.new_run()
    try:
        assert (await bench.says("notes__whoami")).endswith(" [key hidden] None")
        assert [report.name for report in await bench.toolbox.servers.reports()] == ["notes"]
    finally:
        await bench.toolbox.aclose()


async def test_read_only_starts_no_server(make):
    bench = make("read-only", mcp={"absent": McpServer(command="no-such-server")})
    await bench.toolbox.warm_up()
    await bench.run.specs()
    assert await bench.toolbox.servers.reports() == []


def test_names_are_safe_and_distinct():
    names = []
    for server, tool in [("a", "b.c"), ("a", "b/c"), ("1 서버", "x" * 80), ("1 서버", "x" * 81)]:
        names.append(safe_name(server, tool, names))
    assert len(set(names)) == 4
    assert all(re.fullmatch(r"[A-Za-z_][\w-]{0,63}", name, re.ASCII) for name in names)
