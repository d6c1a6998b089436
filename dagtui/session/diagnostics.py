"""The checks behind `dagtui doctor`: settings, history, the sandbox, models and MCP servers."""

import asyncio
from collections.abc import Callable
from enum import StrEnum

from msgspec import Struct

from dagtui.errors import DagtuiError
from dagtui.figures import counted, megabytes
from dagtui.history.store import History
from dagtui.models.checks import check_models
from dagtui.session.settings_sources import SettingsSources
from dagtui.settings.schema import Settings
from dagtui.tools.mcp.servers import check_mcp
from dagtui.workspace.copies.run_copies import check_copies
from dagtui.workspace.sandbox.sandbox import Sandbox
from dagtui.workspace.snapshots.watch import check_snapshots

SETTINGS = "settings"


class Verdict(StrEnum):
    OK = "ok"
    NOTE = "note"
    FAULT = "FAULT"


class Finding(Struct, frozen=True):
    verdict: Verdict
    subject: str
    text: str


Report = Callable[[Finding], None]


async def diagnose(sources: SettingsSources, report: Report) -> None:
    """Report each finding as soon as it is made, since a model or a server may be slow to answer."""
    settings = _check_settings(sources, report)
    _check_history(sources, report)
    if settings is not None:
        await asyncio.to_thread(_check_sandbox, sources, settings, report)
        report(await asyncio.to_thread(_check_snapshots, sources, settings))
        report(await asyncio.to_thread(_check_copies, sources, settings))
        await asyncio.gather(_check_models(sources, settings, report), _check_mcp(sources, settings, report))
    report(Finding(Verdict.NOTE, "disk", await asyncio.to_thread(_disk_use, sources)))
    report(Finding(Verdict.NOTE, "log", str(sources.folders.log_file)))


def _check_settings(sources: SettingsSources, report: Report) -> Settings | None:
    try:
        settings = sources.load()
    except DagtuiError as fault:
        text = f"{fault}\nModels and MCP servers are checked once this is mended."
        report(Finding(Verdict.FAULT, SETTINGS, text))
        return None
    file = sources.folders.config_file
    report(Finding(Verdict.OK, SETTINGS, str(file) if file.exists() else f"The defaults. Yours go in {file}"))
    for name in sources.untrusted_names():
        text = f"{name} is ignored until you trust it. Pass --trust to check it."
        report(Finding(Verdict.NOTE, SETTINGS, text))
    for broken in sources.skills()[1]:
        report(Finding(Verdict.FAULT, "skills", broken))
    return settings


def _check_history(sources: SettingsSources, report: Report) -> None:
    try:
        finding = Finding(Verdict.OK, "history", History(sources.folders).check())
    except DagtuiError as fault:
        finding = Finding(Verdict.FAULT, "history", str(fault))
    report(finding)


def _disk_use(sources: SettingsSources) -> str:
    sizes = ", ".join(f"{name} {megabytes(size)}" for name, size in History(sources.folders).sizes().items())
    return f"{sizes}\n`dagtui history --prune DAYS` frees what has been idle that long."


def _check_sandbox(sources: SettingsSources, settings: Settings, report: Report) -> None:
    """A sandbox that does not work is a fault only for someone who has chosen it."""
    sandbox, tools = Sandbox(sources.workspace, sources.folders), settings.tools
    try:
        name = sandbox.backend(tools.writable).name
    except DagtuiError as fault:
        text = f"Commands cannot be confined, so they ask in the sandbox mode too.\n{fault}"
        report(Finding(Verdict.FAULT if tools.confines else Verdict.NOTE, "sandbox", text))
        return
    report(Finding(Verdict.OK, "sandbox", f"{name} refused a write outside and a connection."))
    for complaint in sandbox.unusable_writable(tools.writable):
        report(Finding(Verdict.NOTE, "sandbox", complaint))


def _check_snapshots(sources: SettingsSources, settings: Settings) -> Finding:
    """Runs work without snapshots, so their absence is a note and no fault."""
    off = "What commands change is not recorded, and cannot be undone."
    if not settings.tools.snapshots:
        return Finding(Verdict.NOTE, "snapshots", f"{off}\ntools.snapshots is false.")
    try:
        found = check_snapshots(sources.folders, sources.workspace.resolve())
    except (DagtuiError, OSError) as fault:
        return Finding(Verdict.NOTE, "snapshots", f"{off}\n{fault}")
    return Finding(Verdict.OK, "snapshots", found)


def _check_copies(sources: SettingsSources, settings: Settings) -> Finding:
    shared = "Steps that run side by side share the folder."
    if settings.run.isolation == "shared":
        return Finding(Verdict.NOTE, "copies", f"{shared}\nrun.isolation is shared.")
    if not settings.tools.snapshots:
        return Finding(Verdict.NOTE, "copies", f"{shared}\ntools.snapshots is false.")
    try:
        check_copies(sources.folders, sources.workspace.resolve())
    except DagtuiError as fault:
        elsewhere = "Copies are at another path, where an editable install runs the real folder's code."
        return Finding(
            Verdict.NOTE, "copies", f"{elsewhere if settings.run.isolation == 'copies' else shared}\n{fault}"
        )
    return Finding(Verdict.OK, "copies", "A step's private copy can be put at the folder's own path.")


async def _check_models(sources: SettingsSources, settings: Settings, report: Report) -> None:
    for model in await check_models(settings, sources.folders):
        verdict = Verdict.OK if model.ok else Verdict.FAULT
        report(Finding(verdict, f"model {model.role}", f"{model.detail}\n{model.cure}"))


async def _check_mcp(sources: SettingsSources, settings: Settings, report: Report) -> None:
    for server in await check_mcp(settings, sources.workspace, sources.folders):
        verdict = Verdict.FAULT if server.fault else Verdict.OK
        report(Finding(verdict, f"MCP {server.name}", str(server.fault or counted(server.tools, "tool"))))
