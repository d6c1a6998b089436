"""Skills, in the Agent Skills format: a folder whose SKILL.md opens with a name and a description."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path

from msgspec import Struct

from dagtui.encoding import read_text

SKILL_FOLDERS = (".agents/skills", ".claude/skills")
LONGEST_DESCRIPTION = 1024
_LARGEST_FILE = 1_000_000
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?\n)---[ \t]*$", re.DOTALL | re.MULTILINE)
_NAME = re.compile(r"[^\W_][\w.-]{0,63}")
# People write `description: Use when: ...` on one line, which other agents accept and YAML does not.
_UNQUOTED_DESCRIPTION = re.compile(r"^(description:)[ \t]+(?![\"'|>])(.*: .*)$", re.MULTILINE)


class Skill(Struct, frozen=True):
    """`path` is its SKILL.md."""

    name: str
    description: str
    path: Path


def home_folder() -> Path:
    return Path.home()


def skill_files(root: Path) -> list[Path]:
    """List the SKILL.md files of a workspace or a home folder."""
    folders = (root / name for name in SKILL_FOLDERS)
    found = (path for folder in folders for path in sorted(folder.glob("*/[sS][kK][iI][lL][lL].[mM][dD]")))
    return [path for path in found if path.is_file()]


def own_skill_files() -> list[Path]:
    return skill_files(home_folder())


def find_skills(workspace: Path, untrusted: Collection[Path]) -> tuple[list[Skill], list[str]]:
    """Give the usable skills, and a sentence on each broken one. The workspace's win over the user's own."""
    return read_skills(
        [*(path for path in skill_files(workspace) if path not in untrusted), *own_skill_files()]
    )


def read_skills(paths: Iterable[Path]) -> tuple[list[Skill], list[str]]:
    skills: dict[str, Skill] = {}
    faults = []
    for path in dict.fromkeys(paths):
        try:
            skill = _read_skill(path)
        except (OSError, ValueError) as error:
            faults.append(f"The skill {path} is left out: {error}")
        else:
            skills.setdefault(skill.name.casefold(), skill)
    return list(skills.values()), faults


def _read_skill(path: Path) -> Skill:
    import yaml

    if path.stat().st_size > _LARGEST_FILE:
        raise ValueError("it is over the limit of 1 MB.")
    if not (found := _FRONT_MATTER.match(read_text(path))):
        raise ValueError("it must open with a name and a description between two lines of ---.")
    try:
        # The base loader reads every value as text, so a skill may be called `no` or `2024`.
        fields = yaml.load(_UNQUOTED_DESCRIPTION.sub(r"\1 >-\n  \2", found[1]), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise ValueError(
            f"its opening lines are not valid YAML ({getattr(error, 'problem', error)})."
        ) from None
    fields = {str(key).lower(): value for key, value in fields.items()} if isinstance(fields, dict) else {}
    name, description = fields.get("name") or path.parent.name, fields.get("description")
    if not isinstance(name, str) or not _NAME.fullmatch(name):
        raise ValueError("its name must be one word of at most 64 letters, digits and hyphens.")
    if not isinstance(description, str) or not description.strip():
        raise ValueError("it has no description, which is how a model knows when to use it.")
    description = " ".join(description.split())
    if len(description) > LONGEST_DESCRIPTION:
        description = description[:LONGEST_DESCRIPTION] + " […]"
    return Skill(name, description, path)
