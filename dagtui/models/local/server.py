"""Starting and stopping the built-in model's process."""

import asyncio
import json
import secrets
import subprocess
import sys
from pathlib import Path

from dagtui.models.local.download import download
from dagtui.models.protocol import NoModel
from dagtui.redaction import remember_secret
from dagtui.settings.environment import user_environment
from dagtui.settings.folders import Folders
from dagtui.settings.schema import Deployment
from dagtui.threads import abandonable

_WINDOW = 16_384


class BuiltInServer:
    """llama.cpp's server, on loopback. Only a request with its random `key` is answered."""

    def __init__(self, deployment: Deployment, folders: Folders) -> None:
        self._deployment = deployment
        self.window = deployment.context_window or _WINDOW
        self._folders = folders
        self.key = secrets.token_urlsafe(32)
        self._process: subprocess.Popen[str] | None = None
        self._address: asyncio.Task[str] | None = None
        remember_secret(self.key)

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
                env=user_environment(),
                text=True,
                start_new_session=True,
            )
        assert process.stdin and process.stdout
        options = {
            "path": str(path),
            "key": self.key,
            "window": self.window,
            "slots": self._deployment.max_parallel or 1,
        }
        print(json.dumps(options), file=process.stdin, flush=True)
        with process.stdout:
            address = process.stdout.readline().strip()
        if not address:
            process.wait()
            raise NoModel(
                f"llama.cpp could not load {path}.",
                f"Check that it is a whole GGUF file, and that memory suffices. The reason is in {log_file}.",
            )
        return f"{address}/v1"
