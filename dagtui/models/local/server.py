"""Starting and stopping the built-in model's process."""

import asyncio
import json
import secrets
import subprocess
import sys
from pathlib import Path

from dagtui.models.endpoint import Endpoint
from dagtui.models.local.download import download
from dagtui.models.protocol import Form, NoModel
from dagtui.models.setup.probes import ask_server
from dagtui.models.setup.resolve import check_params
from dagtui.redaction import remember_secret
from dagtui.settings.folders import Folders
from dagtui.settings.schema import Deployment
from dagtui.threads import abandonable

_WINDOW = 16_384
_PARAMS = {
    "temperature": 0.3,  # llama.cpp's own 0.8 is meant for chat, not for copying a path exactly
    # On a CPU, thinking first would take minutes for each call.
    "extra_body": {"chat_template_kwargs": {"enable_thinking": False}},
}


class BuiltInServer:
    def __init__(self, deployment: Deployment, folders: Folders) -> None:
        self._deployment = deployment
        self._window = deployment.context_window or _WINDOW
        self._folders = folders
        self._key = secrets.token_urlsafe(32)
        self._process: subprocess.Popen[str] | None = None
        self._address: asyncio.Task[str] | None = None
        remember_secret(self._key)

    async def endpoint(self) -> Endpoint:
        check_params(self._deployment)
        address = await self.start()
        served = await ask_server(address, "local", self._key)
        return Endpoint(
            self._deployment,
            "openai",
            "openai/local",
            address,
            self._key,
            key_variable=None,
            listing={},
            known_window=served.window or self._window,
            free=True,
            slots=served.slots,
            params=_PARAMS | self._deployment.params,
            quirks=set(served.quirks),
            refused_forms={Form.FORCED_TOOL} if served.quirks else set(),
        )

    async def start(self) -> str:
        """Give the server's address, starting it first if it is not running."""
        running = self._process and self._process.poll() is None
        if self._address is None or (self._address.done() and not running):
            self._address = asyncio.create_task(self._launch())
        # One caller that is cancelled must not stop the start for the others.
        return await asyncio.shield(self._address)

    async def stop(self) -> None:
        if self._address:
            self._address.cancel()
        if self._process:
            self._process.kill()
            await abandonable(self._process.wait)

    async def _launch(self) -> str:
        path = await download(self._deployment.model, self._folders)
        return await abandonable(lambda: self._spawn(path))

    def _spawn(self, path: Path) -> str:
        log_file = self._folders.data / "local-model.log"
        self._folders.data.mkdir(parents=True, exist_ok=True)
        with log_file.open("w") as log:
            process = self._process = subprocess.Popen(
                # -P keeps the workspace's own modules off the child's path.
                [sys.executable, "-P", str(Path(__file__).with_name("child.py"))],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                start_new_session=True,
            )
        assert process.stdin and process.stdout
        orders = {
            "path": str(path),
            "key": self._key,
            "window": self._window,
            "slots": self._deployment.max_parallel or 1,
        }
        print(json.dumps(orders), file=process.stdin, flush=True)
        with process.stdout:
            address = process.stdout.readline().strip()
        if not address:
            process.wait()
            raise NoModel(
                f"llama.cpp could not load {path}.",
                f"Check that it is a whole GGUF file, and that memory suffices. The reason is in {log_file}.",
            )
        return f"{address}/v1"
