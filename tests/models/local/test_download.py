"""Downloading the built-in model, from a hub of the tests' own."""

import asyncio
import hashlib
import random
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from dagtui.models.checks import check_models
from dagtui.models.local import files
from dagtui.models.local.download import download
from dagtui.models.local.files import DEFAULT_FILE, locate
from dagtui.models.protocol import NoModel
from dagtui.settings.schema import Deployment, Settings

MIB = 1 << 20
WEIGHTS = b"GGUF" + random.Random(0).randbytes(3 * MIB)
NAME = "local:owner/repo/tiny.gguf"


class Hub(BaseHTTPRequestHandler):
    """Redirects to the file as Hugging Face does. Each of the server's `breaks` ends one response early."""

    def log_message(self, *_):
        pass

    def do_HEAD(self):
        checksum = hashlib.sha256(WEIGHTS).hexdigest()
        about = {"X-Linked-Etag": f'"{checksum}"', "X-Linked-Size": len(self.server.content)}
        self._head(404 if "missing" in self.path else 302, 0, {"Location": "/blob"} | about)

    def do_GET(self):
        hub = self.server
        if self.path != "/blob":
            hub.asked.append(self.path)
            self.do_HEAD()
            return
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if hub.resumes else 0
        hub.starts.append(start)
        body = hub.content[start:]
        self._head(206 if start else 200, len(body), {})
        if hub.breaks:
            self.wfile.write(body[: hub.breaks.pop(0)])
            return
        self.wfile.write(body[:MIB])
        hub.flowing.wait(30)
        with suppress(OSError):
            self.wfile.write(body[MIB:])

    def _head(self, status, length, headers):
        self.send_response(status)
        for name, value in ({"Content-Length": length} | headers).items():
            self.send_header(name, value)
        self.end_headers()


@pytest.fixture(autouse=True)
def hub(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_TOKEN_PATH", str(tmp_path / "token"))
    monkeypatch.setattr("huggingface_hub.file_download.time", SimpleNamespace(sleep=lambda seconds: None))
    monkeypatch.setattr(files, "find_spec", lambda name: True)
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        hub.content, hub.resumes, hub.flowing = WEIGHTS, True, threading.Event()
        hub.asked, hub.starts, hub.breaks = [], [], []
        hub.flowing.set()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{hub.server_port}/")
        threading.Thread(target=hub.serve_forever, args=(0.01,)).start()
        yield hub
        hub.flowing.set()
        hub.shutdown()


async def test_the_default_is_downloaded_once_with_progress(hub, folders, connect):
    reports, models = [], connect(Deployment(model="local"))
    for _ in range(2):
        await models.prepare(lambda done, total: reports.append((done, total)))
    assert locate("local", folders).path.read_bytes() == WEIGHTS
    assert hub.asked == ["/{}/resolve/main/{}".format(*DEFAULT_FILE.rsplit("/", 1))]
    assert (reports[0], reports[-1]) == ((0, len(WEIGHTS)), (len(WEIGHTS), len(WEIGHTS)))
    assert len(reports) >= 4 and reports == sorted(reports)


async def test_a_model_that_the_first_release_downloaded_is_used_with_no_request(hub, folders):
    path = folders.cache / "models/owner/repo/tiny.gguf"
    path.parent.mkdir(parents=True)
    path.write_bytes(WEIGHTS)
    hub.shutdown()
    assert await download(NAME, folders) == path


async def test_a_link_that_keeps_breaking_gets_there(hub, folders):
    hub.breaks = [MIB, MIB]
    assert (await download(NAME, folders)).read_bytes() == WEIGHTS
    assert hub.starts == [0, MIB, 2 * MIB]


@pytest.mark.parametrize("resumes", [True, False])
async def test_a_failed_download_is_reported_and_goes_on_next_time(resumes, hub, folders):
    hub.breaks = [MIB, *[0] * 5]
    with pytest.raises(NoModel, match="goes on from where it stopped"):
        await download(NAME, folders)
    assert not locate(NAME, folders).path.exists()
    hub.resumes, reports = resumes, []
    path = await download(NAME, folders, lambda done, total: reports.append(done))
    assert path.read_bytes() == WEIGHTS and reports[0] == hub.starts[-1] == MIB * resumes


async def test_cancelling_keeps_what_has_come(hub, folders):
    hub.flowing.clear()
    task = asyncio.create_task(download(NAME, folders, lambda done, total: done and task.cancel()))
    with pytest.raises(asyncio.CancelledError):
        await task
    hub.flowing.set()
    assert (await download(NAME, folders)).read_bytes() == WEIGHTS
    assert hub.starts == [0, MIB]


async def test_two_at_once_download_it_once(hub, folders):
    paths = await asyncio.gather(download(NAME, folders), download(NAME, folders))
    assert hub.starts == [0] and [path.read_bytes() for path in paths] == [WEIGHTS] * 2


@pytest.mark.parametrize(
    ("part", "starts"), [(WEIGHTS, 0), (WEIGHTS + b"more", 1)], ids=["whole", "too long"]
)
async def test_a_part_that_reaches_the_end_is_checked(part, starts, hub, folders):
    path = locate(NAME, folders).path
    path.parent.mkdir(parents=True)
    path.with_name("tiny.gguf.part").write_bytes(part)
    assert (await download(NAME, folders)).read_bytes() == WEIGHTS and len(hub.starts) == starts


@pytest.mark.parametrize("content", [WEIGHTS[:-1] + b"?", b"<html>Sign in</html>"], ids=["damaged", "a page"])
async def test_what_is_not_the_model_is_thrown_away(content, hub, folders):
    hub.content = content
    with pytest.raises(NoModel, match="damaged"):
        await download(NAME, folders)
    hub.content = WEIGHTS
    assert (await download(NAME, folders)).read_bytes() == WEIGHTS and hub.starts == [0, 0]


@pytest.mark.parametrize(
    ("name", "told"),
    [
        ("local:owner/repo/missing.gguf", "refused with status 404"),
        ("local:models/typo.gguf", "no model file at models/typo.gguf"),
        ("local:owner/repo/../../../up.gguf", "no model file"),
    ],
)
async def test_a_wrong_name_is_reported(name, told, folders):
    with pytest.raises(NoModel, match=told):
        await download(name, folders)


async def test_nothing_is_downloaded_by_a_check_or_without_llama_cpp(hub, folders, monkeypatch):
    findings = await check_models(Settings(models={"smart": (Deployment(model="local"),)}), folders)
    assert findings[0].ok and "will be downloaded" in findings[0].detail
    monkeypatch.setattr(files, "find_spec", lambda name: None)
    with pytest.raises(NoModel, match="`local` extra"):
        await download("local", folders)
    assert hub.asked == []


async def test_a_role_called_local_is_not_the_built_in_model(folders, connect, monkeypatch):
    monkeypatch.setattr(files, "find_spec", lambda name: True)
    own = Deployment(model="ollama_chat/qwen3")
    await connect(Deployment(model="openai/m", fallback="local"), local=own).prepare(lambda *_: None)
    assert not (folders.cache / "models").exists()
