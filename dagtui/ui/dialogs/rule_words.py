"""What allow rules let through, in words."""

import re
from collections.abc import Sequence

# For each tool: what its bare name allows, and how the words start when the rule names a subject.
_WORDS = {
    "edit_file": ("editing any file in this folder", "editing"),
    "write_file": ("creating or replacing any file in this folder", "writing"),
    "read_file": ("reading any file in this folder", "reading"),
    "search_files": ("searching any file in this folder", "searching"),
    "list_files": ("listing any folder in this one", "listing"),
    "fetch_url": ("fetching any page", "fetching any page of"),
    "web_search": ("any search of the web", "searching the web for"),
}
_COMMANDS = {"run_command": "", "run_unconfined": ", outside the sandbox"}
_ESCAPED = re.compile(r"\[([*?\[])\]")


def in_words(rules: Sequence[str], target: str) -> list[str]:
    """Give a phrase for each rule. `target` is the command that the user is being shown."""
    # A rule for leaving the sandbox says all that its twin for the same command would.
    twins = {f"run_command:{rule.partition(':')[2]}" for rule in rules if rule.startswith("run_unconfined:")}
    return [_phrase(rule, target) for rule in rules if rule not in twins]


def _phrase(rule: str, target: str) -> str:
    tool, _, pattern = rule.partition(":")
    subject = _ESCAPED.sub(r"\1", pattern)
    if tool in _COMMANDS:
        if pattern.endswith(" *"):
            return f"`{subject.removesuffix(' *')}` with any arguments{_COMMANDS[tool]}"
        exact = "this exact command" if subject == target.strip() else f"exactly `{subject}`"
        return exact + _COMMANDS[tool]
    anything, verb = _WORDS.get(tool, (f"any call of {tool}", f"{tool} on"))
    return f"{verb} {subject}" if subject else anything
