"""`dagtui doctor`."""

import asyncio
import textwrap

from dagtui.cli.console import say
from dagtui.cli.headless import until_signal
from dagtui.cli.log import start_log
from dagtui.cli.options import Invocation
from dagtui.errors import DagtuiError
from dagtui.figures import counted
from dagtui.history.store import History
from dagtui.models.checks import check_models
from dagtui.settings.load import load_settings
from dagtui.settings.schema import Settings
from dagtui.settings.trust import untrusted_files
from dagtui.tools.mcp.servers import check_mcp


def examine(invocation: Invocation) -> int:
    """Give 2 for settings that cannot be read, 1 for any other fault, else 0."""
    start_log(invocation.folders)
    settings = _settings(invocation)

    async def examine_the_rest() -> int:
        sound = [_history(invocation)]
        if settings is not None:
            sound += await asyncio.gather(_models(invocation, settings), _servers(invocation, settings))
        _report("note", "log", str(invocation.folders.log_file))
        return 2 if settings is None else 0 if all(sound) else 1

    return until_signal(examine_the_rest)


def _settings(invocation: Invocation) -> Settings | None:
    workspace, folders = invocation.workspace, invocation.folders
    try:
        settings = load_settings(workspace, folders, invocation.overrides, trust=invocation.trust)
    except DagtuiError as fault:
        _report("FAULT", "settings", f"{fault}\nModels and MCP servers are checked once this is mended.")
        return None
    file = folders.config_file
    _report("ok", "settings", str(file) if file.exists() else f"The defaults. Yours go in {file}")
    for path in [] if invocation.trust else untrusted_files(workspace, folders):
        _report("note", "settings", f"{path.name} is ignored until you trust it. Pass --trust to check it.")
    return settings


def _history(invocation: Invocation) -> bool:
    try:
        return _report("ok", "history", History(invocation.folders).check())
    except DagtuiError as fault:
        return _report("FAULT", "history", str(fault))


async def _models(invocation: Invocation, settings: Settings) -> bool:
    findings = await check_models(settings, invocation.folders)
    for each in findings:
        _report("ok" if each.ok else "FAULT", f"model {each.role}", f"{each.detail}\n{each.cure}")
    return all(each.ok for each in findings)


async def _servers(invocation: Invocation, settings: Settings) -> bool:
    reports = await check_mcp(settings, invocation.workspace, invocation.folders)
    for each in reports:
        _report(
            "FAULT" if each.fault else "ok",
            f"MCP {each.name}",
            str(each.fault or counted(each.tools, "tool")),
        )
    return not any(each.fault for each in reports)


def _report(verdict: str, subject: str, text: str) -> bool:
    """Print a finding, and say whether it is sound."""
    head = f"{verdict:<6}{subject:<12} "
    say(head + textwrap.indent(text.strip(), " " * len(head)).lstrip() + "\n")
    return verdict != "FAULT"
