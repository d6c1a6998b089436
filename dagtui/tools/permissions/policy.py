"""Whether a call may go ahead: the modes and the rules, with no I/O."""

import glob
import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto
from fnmatch import fnmatchcase

from dagtui.settings.schema import Permissions
from dagtui.tools.permissions.guards import Guard, names

# A path that is denied to one tool is denied to the others that would do the same to it.
_DENIED_WITH = {
    "edit_file": ("write_file", "read_file"),
    "write_file": ("edit_file",),
    "search_files": ("read_file",),
}


class Access(Enum):
    """The columns of the table of modes. To act is to run a command, or to use the web or MCP."""

    READ = auto()
    WRITE = auto()
    ACT = auto()


class Verdict(Enum):
    YES = auto()
    ASK = auto()
    NO = auto()


_BY_MODE = {
    Permissions.READ_ONLY: {Access.READ: Verdict.YES, Access.WRITE: Verdict.NO, Access.ACT: Verdict.NO},
    Permissions.ASK: {Access.READ: Verdict.YES, Access.WRITE: Verdict.ASK, Access.ACT: Verdict.ASK},
    Permissions.EDIT: {Access.READ: Verdict.YES, Access.WRITE: Verdict.YES, Access.ACT: Verdict.ASK},
    Permissions.AUTO: {Access.READ: Verdict.YES, Access.WRITE: Verdict.YES, Access.ACT: Verdict.YES},
}


@dataclass(frozen=True)
class Permission:
    """One thing that a call needs leave for. `rule` is what a lasting yes would allow.

    Rules are matched against its `spellings`, and deny rules against its `disguises` too. A rule that quotes
    the `whole` command allows each of its parts. What is `unclear` cannot be told before it runs.
    """

    tool: str
    access: Access
    rule: str
    subjects: tuple[str, ...] = ()
    deny_subjects: tuple[str, ...] = ()
    guards: frozenset[Guard] = frozenset()
    whole: str = ""
    opaque: bool = False


def exact_rule(tool: str, subject: str) -> str:
    return f"{tool}:{glob.escape(subject)}"


@dataclass(frozen=True)
class Policy:
    mode: Permissions
    allow: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()

    def judge(self, permission: Permission) -> Verdict:
        """The first rule that fits wins."""
        by_mode = _BY_MODE[self.mode][permission.access]
        if by_mode is Verdict.NO or self.denial(permission):
            return Verdict.NO
        must_be_named = bool(permission.guards) or self._may_hide_a_denied_command(permission)
        if any(_allows(rule, permission, must_be_named) for rule in self.allow):
            return Verdict.YES
        return Verdict.ASK if must_be_named else by_mode

    def denial(self, permission: Permission) -> str | None:
        """Give the deny rule that forbids this, if there is one."""
        return next((rule for rule in self.deny if _denies(rule, permission)), None)

    def offers(self, tool: str, access: Access) -> bool:
        """Say whether any call of this tool could be let through."""
        return self.judge(Permission(tool, access, tool)) is not Verdict.NO

    def _may_hide_a_denied_command(self, permission: Permission) -> bool:
        return permission.opaque and any(fnmatchcase(permission.tool, _split(rule)[0]) for rule in self.deny)


def _split(rule: str) -> tuple[str, str]:
    tool, _, pattern = rule.partition(":")
    return tool.strip().lower(), pattern.strip() or "*"


def _denies(rule: str, permission: Permission) -> bool:
    tool, pattern = _split(rule)
    if pattern == "*":
        return fnmatchcase(permission.tool.lower(), tool)
    applies = fnmatchcase(permission.tool.lower(), tool) or tool in _DENIED_WITH.get(permission.tool, ())
    # Letter case is ignored, because it is by the file systems of macOS.
    subjects = (
        subject.lower() for subject in (*permission.subjects, *permission.deny_subjects, permission.whole)
    )
    return applies and _matches(permission.tool, pattern.lower(), subjects)


def _allows(rule: str, permission: Permission, must_be_named: bool) -> bool:
    tool, pattern = _split(rule)
    if rule == permission.rule:
        return True
    if (
        permission.whole
        and tool == "run_command"
        and pattern in (permission.whole, glob.escape(permission.whole))
    ):
        return True
    if not fnmatchcase(permission.tool.lower(), tool):
        return False
    if pattern == "*":
        return not must_be_named
    if permission.opaque or not _matches(permission.tool, pattern, permission.subjects):
        return False
    return not re.search(r"[*?\[]", pattern) or all(names(pattern, guard) for guard in permission.guards)


def _matches(tool: str, pattern: str, subjects: Iterable[str]) -> bool:
    """`pytest *` covers a bare `pytest`; `src/` and `src/*` mean the same, and `**/` may be no folder."""
    if tool == "run_command":
        forms = {pattern, pattern.removesuffix(" *")}
    else:
        pattern += "*" if pattern.endswith("/") else ""
        forms = {pattern, re.sub(r"/\*+$", "", pattern), pattern.replace("**/", "")}
    return any(
        subject == form or fnmatchcase(subject, form) for subject in subjects if subject for form in forms
    )
