"""The keys that a plan file may have, and what to say of any other."""

from collections.abc import Mapping

from dagtui.plan.aliases import PLAN_KEYS, STEP_KEYS, by_spelling, normalize_key
from dagtui.plan.validate import nearest, quoted

LIKE_A_TYPO = 0.6

# A model's plan cannot set these.
_STEP_OPTIONS = (
    "schema",
    "retries",
    "timeout",
    "optional",
    "when",
    "confirm",
    "save",
    "cache",
    "sources",
    "stop_on_error",
    "isolated",
    "unconfined",
    "may_add_steps",
)
_PLAN_OPTIONS = ("inputs", "isolation", "cache", "sources", "stop_on_error")
# dagtui adds these when it prints a plan, and works them out again when it loads one.
_STEP_ANNOTATIONS = ("type", "stage", "kept", "kept_from", "added_by")
_PLAN_ANNOTATIONS = ("warnings", "$schema")

STEP_SPELLINGS = by_spelling(STEP_KEYS | dict.fromkeys((*_STEP_OPTIONS, *_STEP_ANNOTATIONS), ()))
PLAN_SPELLINGS = by_spelling(PLAN_KEYS | dict.fromkeys((*_PLAN_OPTIONS, *_PLAN_ANNOTATIONS), ()))
INPUT_SPELLINGS = by_spelling({"description": ("help",), "default": ()})

# What to write in place of the keys of CI services, task runners and workflow engines.
_OTHER_TOOLS = by_spelling(
    {
        'Write when = "failed" or when = "always". For any other condition, test it in the command.': (
            *("if", "condition", "run_if", "trigger_rule", "on_failure", "on_error", "always", "finally"),
        ),
        "Write optional = true.": (
            *("continue_on_error", "continue_on_failure", "allow_failure", "ignore_error", "ignore_errors"),
            "soft_fail",
        ),
        "Declare them under [inputs] at the top of the file, and set them with --input NAME=VALUE.": (
            *("params", "parameters", "vars", "variables", "args", "arguments", "with", "input", "env"),
        ),
        "Write retries = N on the step, for N further attempts.": (
            *("retry", "max_retries", "attempts", "max_attempts", "retry_count", "retry_strategy"),
        ),
        "Write timeout = SECONDS on the step.": (
            *("timeout_minutes", "timeout_in_minutes", "timeout_seconds", "execution_timeout"),
        ),
        'Write for_each = "STEP", where that step lists the items.': (
            *("matrix", "strategy", "loop", "with_items", "items", "map", "scatter"),
        ),
        'Write confirm = "A question?" on the step.': ("approval", "approve", "manual", "requires_approval"),
        'Write save = "FILE" on the step.': ("output", "outputs", "output_file", "artifacts", "generates"),
        "Write schema = { NAME = TYPE } on the step.": (
            *("output_schema", "json_schema", "response_format", "output_json"),
        ),
        'Write run = "COMMAND".': ("script", "cmds", "commands", "shell", "bash", "uses"),
        "Begin the command with cd FOLDER.": ("working_directory", "cwd", "dir", "workdir"),
        "Write each one as a [[steps]] table.": ("jobs", "stages"),
    }
)


def cure_in_plan(key: str) -> str:
    if normalize_key(key) == "isolated":
        return 'For the whole file, write isolation = "copies".'
    if STEP_SPELLINGS.get(normalize_key(key)) in _STEP_OPTIONS:
        return "It belongs to a step: move it under that step's [[steps]]."
    return _cure(key, PLAN_SPELLINGS, (*PLAN_KEYS, *_PLAN_OPTIONS))


def cure_in_step(key: str) -> str:
    if normalize_key(key) == "isolation":
        return "It belongs at the top of the file. For one step, write isolated = true."
    if (name := normalize_key(key)) in ("goal", "inputs"):
        belongs = "The goal belongs" if name == "goal" else "[inputs] belongs"
        return f"{belongs} at the top of the file, before the first step."
    return _cure(key, STEP_SPELLINGS, (*STEP_KEYS, *_STEP_OPTIONS))


def cure_in_input(key: str) -> str:
    if normalize_key(key) == "required":
        return "Remove it: an input with no default is required."
    return "An input has a description and a default, and nothing else."


def _cure(key: str, spellings: Mapping[str, str], keys: tuple[str, ...]) -> str:
    name = normalize_key(key)
    if name == "agents":
        return "Agents belong in your settings. A step names one as its assignee."
    if name in _OTHER_TOOLS:
        return _OTHER_TOOLS[name]
    if near := nearest(name, spellings, LIKE_A_TYPO):
        return f"Did you mean {quoted(spellings[near])}?"
    return f"Remove it, or use one of: {', '.join(keys)}."
