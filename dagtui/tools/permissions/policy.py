"""Whether a call may go ahead: the modes and the rules, with no I/O."""

import glob
import re
from collections.abc import Iterable, Sequence
from enum import Enum, auto
from fnmatch import fnmatchcase

from msgspec import Struct

from dagtui.settings.schema import Permissions
from dagtui.tools.permissions.guards import Guard, glob_names
from dagtui.workspace.paths import comparable

RUN_COMMAND = "run_command"
# Rules name this as they would a tool. It stands for a call of run_command that leaves the sandbox.
RUN_UNCONFINED = "run_unconfined"
# For each tool, the other tools whose deny rules hold for it too, because it would do the same to a path.
_DENIED_WITH = {
    "edit_file": ("write_file", "read_file"),
    "write_file": ("edit_file",),
    "search_files": ("read_file",),
}


class Access(Enum):
    """The kinds of access that the permission modes tell apart. `ACT` is a command, the web or MCP."""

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
    Permissions.SANDBOX: {Access.READ: Verdict.YES, Access.WRITE: Verdict.YES, Access.ACT: Verdict.ASK},
    Permissions.AUTO: {Access.READ: Verdict.YES, Access.WRITE: Verdict.YES, Access.ACT: Verdict.YES},
}


class Permission(Struct, frozen=True):
    """One thing that a call needs permission for.

    `rule` is the allow rule that is added when the user says yes for the run, or always.
    `subjects` are the texts that a rule's glob is matched against, such as each spelling of a path.
    `deny_subjects` are matched by deny rules only, such as the command that `sudo` or `sh -c` would run.
    `guards` are the reasons to ask in every mode.
    `command_line` is the whole line that this is a part of. A rule that quotes it allows each of its parts.
    `opaque` means that what the command does cannot be told before it runs.
    """

    tool: str
    access: Access
    rule: str
    subjects: tuple[str, ...] = ()
    deny_subjects: tuple[str, ...] = ()
    guards: frozenset[Guard] = frozenset()
    command_line: str = ""
    opaque: bool = False


class PermissionRequest(Struct, frozen=True):
    """All that one call needs. The user sees it as "<step> wants to <action>: <target>", with the diff.

    `why` explains the question. `offers_sandbox` says that the sandbox mode works here and could be chosen.
    A fan-out offers to try a `sample` of so many items first.
    """

    tool: str
    action: str
    target: str
    permissions: tuple[Permission, ...] = ()
    diff: str = ""
    why: str = ""
    offers_sandbox: bool = False
    sample: int = 0


def exact_rule(tool: str, subject: str) -> str:
    """Give the rule that covers `subject` and nothing else."""
    return f"{tool}:{glob.escape(subject)}"


class Policy(Struct, frozen=True):
    mode: Permissions
    allow: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()

    def judge(self, permission: Permission) -> Verdict:
        """A mode's no or a deny rule comes first, then an allow rule, then a guard, and last the mode."""
        by_mode = _BY_MODE[self.mode][permission.access]
        if self.mode is Permissions.SANDBOX and permission.tool == RUN_COMMAND:
            by_mode = Verdict.YES  # A command that will not be confined needs `run_unconfined` as well.
        if by_mode is Verdict.NO or self.denial(permission):
            return Verdict.NO
        must_be_named = bool(permission.guards) or self._may_hide_a_denied_command(permission)
        if any(_allows(rule, permission, must_be_named) for rule in self.allow):
            return Verdict.YES
        return Verdict.ASK if must_be_named else by_mode

    def denial(self, permission: Permission) -> str | None:
        """Give the deny rule that forbids this, if there is one."""
        return next((rule for rule in self.deny if _denies(rule, permission)), None)

    def denied_globs(self, tools: Sequence[str]) -> tuple[str, ...]:
        """Give the globs of the deny rules that name any of `tools`."""
        rules = map(_split, self.deny)
        return tuple(pattern for name, pattern in rules if any(fnmatchcase(tool, name) for tool in tools))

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
    # Letter case is ignored, because the file systems of macOS ignore it.
    subjects = (
        subject.lower()
        for subject in (*permission.subjects, *permission.deny_subjects, permission.command_line)
    )
    return applies and _matches(permission.tool, pattern.lower(), subjects)


def _allows(rule: str, permission: Permission, must_be_named: bool) -> bool:
    tool, pattern = _split(rule)
    if rule == permission.rule:
        return True
    if (
        permission.command_line
        and (tool == RUN_UNCONFINED or (tool == RUN_COMMAND and permission.tool != RUN_UNCONFINED))
        and pattern in (permission.command_line, glob.escape(permission.command_line))
    ):
        return True
    if not fnmatchcase(permission.tool.lower(), tool):
        return False
    if pattern == "*":
        return not must_be_named
    if permission.opaque or not _matches(permission.tool, pattern, permission.subjects):
        return False
    return not re.search(r"[*?\[]", pattern) or all(glob_names(pattern, guard) for guard in permission.guards)


def _matches(tool: str, pattern: str, subjects: Iterable[str]) -> bool:
    """`pytest *` also covers a bare `pytest`, `src/` means `src/*`, and `**/` may stand for no folder.

    Names that look the same are the same, and in a path `[user]` also stands for a name with its brackets.
    """
    pattern, subjects = comparable(pattern), map(comparable, subjects)
    if tool in (RUN_COMMAND, RUN_UNCONFINED):
        forms = {pattern, pattern.removesuffix(" *")}
    else:
        pattern += "*" if pattern.endswith("/") else ""
        forms = {pattern, re.sub(r"/\*+$", "", pattern), pattern.replace("**/", "")}
        forms |= {form.replace("[", "[[]") for form in forms if "[" in form}
    return any(
        subject == form or fnmatchcase(subject, form) for subject in subjects if subject for form in forms
    )
