"""Giving a small model the small files that its task names, since it would rather guess than read them."""

import asyncio
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from dagtui.engine.prompts import paragraphs
from dagtui.engine.result_cache import digest_of
from dagtui.engine.steps.agent_tools import AgentTools
from dagtui.engine.steps.attempt import Attempt
from dagtui.engine.steps.trace import NAMED_FILES
from dagtui.messages import READ_AHEAD, Message, ToolCall
from dagtui.workspace.paths import as_stored

LARGEST_FILE = 4000  # bytes
MOST_FILES = 4
# A name in quotes, or a word with an extension. Korean puts its particles right after the extension.
_NAME = re.compile(r"""[`"']([^`"'\n]{1,200})[`"']|([\w./~-]{1,200}\.[A-Za-z0-9]+)""")


async def read_named_files(attempt: Attempt, tools: AgentTools, tokens: int) -> list[Message]:
    """Read them as the step's own calls, so that they are permitted, recorded and known like any other.

    After a user's message a small model tends to call a tool, and after a tool's result it tends to answer.
    So a step that is to give a typed result is shown the files as calls, and any other as a user's message.
    """
    names, read = await small_files_named(attempt, tokens), []
    if attempt.trace:
        attempt.trace.note(NAMED_FILES, {"tokens": tokens}, digest_of(names))
    for number, name in enumerate(names):
        call = ToolCall(f"{READ_AHEAD}{number:04}", "read_file", {"path": name})
        if await tools.may_read_unasked(call) and not (result := await tools.run(call)).failed:
            read.append((call, result.output))
    if not read:
        return []
    if attempt.step.spec.schema:
        calls = Message.of("assistant", "", *(call for call, _ in read))
        return [calls, *(Message.result(call, text) for call, text in read)]
    texts = (f"The file {call.arguments['path']} holds:\n{text}" for call, text in read)
    return [Message.of("user", paragraphs(*texts))]


async def small_files_named(attempt: Attempt, tokens: int, but_for: Collection[str] = ()) -> list[str]:
    task = f"{attempt.step.spec.task[:5000]} `{attempt.step.item or ''}`"
    named = dict.fromkeys(quoted or bare for quoted, bare in _NAME.findall(task))
    names = [name for name in named if name not in but_for]
    if not names:
        return []
    return await asyncio.to_thread(_small_files, attempt.scope.survey.workspace, names, 2 * tokens)


def _small_files(workspace: Path, candidates: list[str], total_bytes: int) -> list[str]:
    names = []
    for name in candidates:
        with suppress(OSError, ValueError):
            path = as_stored(workspace / name)
            if path.is_file() and (size := path.stat().st_size) <= min(LARGEST_FILE, total_bytes):
                total_bytes -= size
                names.append(name)
    return names[:MOST_FILES]
