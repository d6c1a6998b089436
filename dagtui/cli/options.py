"""The options and arguments that commands share."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import click
from click.shell_completion import CompletionItem

from dagtui.cli.invocation import Invocation
from dagtui.errors import DagtuiError
from dagtui.settings.folders import Folders
from dagtui.settings.layer import CHOICES, from_keys

F = TypeVar("F", bound=Callable[..., Any])

# The option, the setting that it overrides, the name of its value, and its help.
_SETTINGS = (
    (
        "--model",
        "models.smart",
        "NAME",
        "The model that plans, judges and answers: litellm's name, or local.",
    ),
    ("--fast-model", "models.fast", "NAME", "The model for simple steps and summaries."),
    ("--api-base", "api_base", "URL", "The server of those two models."),
    ("--max-concurrency", "run.max_concurrency", "N", "Steps that run at once."),
    ("--max-rounds", "run.max_rounds", "N", "The first plan and its automatic re-plans."),
    ("--stop-confidence", "run.stop_confidence", "X", "Stop when this sure that the goal was missed."),
    ("--step-timeout", "run.step_timeout", "SECONDS", "The time that a step may take."),
    ("--max-turns", "run.max_turns", "N", "Model turns that a step may take."),
    ("--max-steps", "run.max_steps", "N", "Steps in a model's plan."),
    ("--check", "run.check", "COMMAND", "A command that must succeed after each round. Repeatable."),
    ("--isolation", "run.isolation", None, "Whether agents work in private copies of the folder."),
    ("--planner", "run.planner", None, "A model, fixed rules, or one step for one agent."),
    (
        "--scheduler",
        "run.scheduler",
        "NAME",
        f"How a team shares steps: {', '.join(CHOICES['run.scheduler'])}.",
    ),
    ("--review-plan", "run.review_plan", None, "Hold each plan in the app until you start it."),
    ("--language", "run.language", "NAME", "The answer's language, in place of the goal's."),
    ("--max-cost", "run.max_cost", "USD", "Make no model call once this is spent."),
    ("--max-tokens", "run.max_tokens", "N", "Make no model call once this many are used."),
    ("--permissions", "tools.permissions", None, "What tools may do without asking."),
    ("--allow", "tools.allow", "RULE", "Let TOOL or TOOL:GLOB through unasked. Repeatable."),
    ("--deny", "tools.deny", "RULE", "Always refuse TOOL or TOOL:GLOB. Repeatable."),
)


def run_options(given: Mapping[str, Any]) -> dict[str, Any]:
    """Give the options that go to `StartRun` or `ResumeRun` under their own names."""
    options = {name: given[name] for name in ("yes", "sample", "schema") if name in given}
    if given.get("inputs"):
        from dagtui.session.run_options import read_assignments

        options["inputs"] = read_assignments(given["inputs"])
    return options


def invocation(given: Mapping[str, Any]) -> Invocation:
    overrides = {}
    for option, key, _, _ in _SETTINGS:
        value = given[option[2:].replace("-", "_")]
        if value not in (None, False, ()):
            overrides[key] = list(value) if isinstance(value, tuple) else value
            from_keys({key: overrides[key]}, option)
    if given["no_cache"]:
        overrides["run.cache"] = False
    return Invocation(overrides, given["trust"])


def settings(command: F) -> F:
    trust = click.option(
        "--trust", is_flag=True, help="Use this folder's .dagtui.toml and .mcp.json, this once."
    )
    no_cache = click.option("--no-cache", is_flag=True, help="Run every step, and reuse no earlier result.")
    command = no_cache(trust(command))
    for option, key, metavar, help in reversed(_SETTINGS):
        kind: dict[str, Any] = {"multiple": metavar in ("RULE", "COMMAND")}
        if key in CHOICES:
            kind = {"type": click.Choice(CHOICES[key], case_sensitive=False)}
        elif metavar is None:
            kind = {"is_flag": True}
        command = click.option(option, metavar=metavar, help=help, **kind)(command)
    return command


def _plan_names(context: click.Context, parameter: click.Parameter, typed: str) -> list[CompletionItem]:
    names = [CompletionItem(name) for name in Invocation().sources.plans() if name.startswith(typed)]
    return names or [CompletionItem(typed, type="file")]


def streams(command: F) -> F:
    json = click.option("--json", is_flag=True, help="Print events on stdout, one a line.")
    steer = click.option("--steer", is_flag=True, help="Take each line of stdin as a follow-up.")
    return json(steer(command))


def formats(*names: str) -> Callable[[F], F]:
    choice = click.Choice(names, case_sensitive=False)
    return click.option("--format", type=choice, default=names[0], show_default=True)


def _run_ids(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    from dagtui.session.stored_runs import StoredRuns

    try:
        ids = [summary.run for summary in StoredRuns.at(Folders.locate()).search(limit=50)]
    except DagtuiError:
        ids = []
    return [name for name in ("last", *ids) if name.startswith(typed)]


goal = click.argument("words", metavar='["GOAL"]', nargs=-1)
stored_run = click.argument("reference", metavar="RUN", shell_complete=_run_ids)
round_number = click.option(
    "--round",
    "round_number",
    type=click.IntRange(1),
    metavar="N",
    help="The round of STEP, if several have a step with that id.",
)
plan_file = click.option(
    "--plan",
    "plan_file",
    metavar="FILE",
    type=click.Path(path_type=Path, readable=False),
    shell_complete=_plan_names,
    help="A plan file, in TOML or JSON, or the name of a kept plan, in place of planning.",
)
inputs = click.option(
    "--input",
    "inputs",
    metavar="NAME=VALUE",
    multiple=True,
    help="Set an input of the plan. Repeatable.",
)
yes = click.option("--yes", metavar="STEP", multiple=True, help="Say yes to this step's confirm. Repeatable.")
sample = click.option(
    "--sample",
    metavar="N",
    type=click.IntRange(min=1),
    help="Try N items of each fan-out, project the cost of the rest, and stop.",
)
schema = click.option("--schema", metavar="FILE", help="A JSON Schema that the answer must fit.")
continuing = click.option(
    "-c", "--continue", "continuing", is_flag=True, help="Go on with this folder's latest conversation."
)
