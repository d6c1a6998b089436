"""Loading the plan that a user names, by its path or by its name. Everything here reads files."""

import os
import unicodedata
from pathlib import Path

from dagtui.errors import UsageError
from dagtui.plan.files import load_plan
from dagtui.plan.model import Plan
from dagtui.plan.validate import nearest, quoted
from dagtui.session.settings_sources import SettingsSources
from dagtui.settings.kept_plans import WORKSPACE_PLANS, plan_files
from dagtui.settings.schema import Settings


def load_named(name: Path, sources: SettingsSources, settings: Settings, *, strict: bool = False) -> Plan:
    return load_plan(_locate(name, sources), strict=strict, agents=settings.agents, roles=settings.roles)


def _locate(name: Path, sources: SettingsSources) -> Path:
    """A file wins over a plan of the same name. A folder does not, since a plan is often named after one."""
    path = sources.workspace / name
    if len(name.parts) != 1 or (os.path.lexists(path) and not os.path.isdir(path)):  # noqa: PTH112
        return name if sources.workspace == Path.cwd() else path
    plans, wanted = sources.plans(), _folded(str(name))
    for known, path in plans.items():
        if wanted in (_folded(known), _folded(path.name)):
            return path
    for path in plan_files(sources.workspace / WORKSPACE_PLANS):
        if wanted in (_folded(path.stem), _folded(path.name)):
            cure = "Read it, and then trust it in the app or pass --trust."
            raise UsageError(f"The plan {quoted(str(name))} is in this folder, and is not trusted yet.", cure)
    if name.suffix and not plans:
        return name  # It is reported as a file that cannot be read.
    where = f"Plans are known by name in {WORKSPACE_PLANS} and in {sources.folders.plans}."
    here = [file.name for file in plan_files(sources.workspace) if _folded(file.stem) == wanted]
    near = here[0] if here else nearest(str(name), plans, 0.6)
    cure = (
        f"Did you mean {quoted(near)}?" if near else f"The plans are: {', '.join(plans)}." if plans else where
    )
    raise UsageError(f"There is no plan file and no plan named {quoted(str(name))}.", cure)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
