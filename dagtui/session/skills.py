"""Starting a goal with a skill, by writing `/NAME` at the start of it. Everything here blocks."""

import re
from pathlib import Path

from msgspec.structs import replace

from dagtui.errors import UsageError
from dagtui.events import Attachment
from dagtui.session.attachments import read_attachment
from dagtui.session.settings_sources import SettingsSources
from dagtui.settings.skills import Skill, own_skill_files, read_skills, skill_files
from dagtui.workspace.paths import display_name

_INVOCATION = re.compile(r"/([\w.-]+)(?:\s|$)")


def skill_attachments(text: str, sources: SettingsSources) -> tuple[Attachment, ...]:
    """Attach the SKILL.md of the skill that a message names, if it names one.

    Raises UsageError if that skill is broken or not trusted. Any other word after a `/` is only text.
    """
    if not (found := _INVOCATION.match(text)):
        return ()
    name = found[1].casefold()
    for skill in sources.skills()[0]:
        if skill.name.casefold() == name:
            return (_attachment(skill, sources.workspace),)
    untrusted = sources.untrusted_files()
    for path in (*skill_files(sources.workspace), *own_skill_files()):
        skills, faults = read_skills([path])
        if name != (skills[0].name if skills else path.parent.name).casefold():
            continue
        if path in untrusted:
            cure = "Trust it in the app, or pass --trust."
            raise UsageError(f"The skill {found[1]} is in this folder, and is not trusted yet.", cure)
        raise UsageError(" ".join(faults), "Mend the file, and send the goal again.")
    return ()


def _attachment(skill: Skill, workspace: Path) -> Attachment:
    path = Path(display_name(skill.path, workspace))
    file = read_attachment(workspace, str(path))
    preface = (
        f"By writing /{skill.name}, the user asks for this skill to be followed. "
        f"Paths in it are relative to {path.parent}."
    )
    return replace(file, content=f"{preface}\n\n{file.content}")
