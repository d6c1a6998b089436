"""Writing a long message in the user's editor, while the run goes on."""

import asyncio
import os
from pathlib import Path

from textual.app import SuspendNotSupported

from dagtui.encoding import read_text
from dagtui.errors import DagtuiError
from dagtui.settings.environment import user_environment
from dagtui.temporary import temporary_folder
from dagtui.ui.controller.controller import Controller


async def write(controller: Controller) -> None:
    app = controller.screen.app
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    with temporary_folder() as folder:
        file = Path(folder, "message.md")
        await asyncio.to_thread(file.write_text, controller.prompt.message, encoding="utf-8")
        app.editing = True
        try:
            with app.suspend():
                status = await _run(editor, file)
        except SuspendNotSupported:
            raise DagtuiError("There is no terminal to hand to an editor.") from None
        finally:
            app.editing = False
        if status or not await asyncio.to_thread(file.is_file):
            raise DagtuiError(
                f"{editor} ended with status {status}, so the prompt is as it was.", "Check $EDITOR."
            )
        text = await asyncio.to_thread(read_text, file)
    controller.prompt.put(text.rstrip())
    controller.screen.go_to(controller.prompt)


async def _run(editor: str, file: Path) -> int:
    # $EDITOR is a piece of shell, as it is for git: "code --wait".
    process = await asyncio.create_subprocess_exec(
        "/bin/sh", "-c", f'exec {editor} "$1"', "sh", file, env=user_environment()
    )
    try:
        return await process.wait()
    finally:
        if process.returncode is None:
            process.terminate()
