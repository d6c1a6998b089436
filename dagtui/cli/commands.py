"""The commands of `dagtui`. Each one imports what it needs when it runs, so that all start quickly."""

import signal
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from dagtui import __version__
from dagtui.cli import options
from dagtui.cli.group import AppOrCommand
from dagtui.cli.invocation import exit_status
from dagtui.cli.options import run_options
from dagtui.errors import UsageError


@click.group(
    cls=AppOrCommand,
    invoke_without_command=True,
    subcommand_metavar='["GOAL" | COMMAND]',
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@options.plan_file
@options.inputs
@options.yes
@options.sample
@options.continuing
@options.settings
@click.version_option(__version__, prog_name="dagtui", message="%(prog)s %(version)s")
@click.pass_context
def dagtui(context: click.Context, /, plan_file: Path | None, continuing: bool, **given: Any) -> int:
    """Plan a goal as a graph of steps, run them side by side, judge the result and answer.

    With no command, this opens the app in the current folder, and starts GOAL or --plan FILE if given.
    """
    if context.invoked_subcommand:
        return 0
    from dagtui.cli.app import open_app

    return open_app(
        options.invocation(given), context.args, plan_file, run_options(given), continuing=continuing
    )


@dagtui.command()
@options.goal
@options.plan_file
@options.inputs
@options.yes
@options.sample
@options.schema
@options.continuing
@click.option(
    "--attach", metavar="FILE", multiple=True, help="Give the run a file, or with - stdin. Repeatable."
)
@options.streams
@options.settings
def run(
    words: Sequence[str], plan_file: Path | None, continuing: bool, json: bool, steer: bool, **given: Any
) -> int:
    """Run a goal or a plan file with no screen.

    The answer goes to stdout and progress to stderr. A GOAL of - is read from stdin.
    """
    from dagtui.cli.runs import run_goal

    return run_goal(
        options.invocation(given),
        words,
        plan_file,
        run_options(given),
        continuing=continuing,
        json=json,
        steer=steer,
        attach=given["attach"],
    )


@dagtui.command()
@options.goal
@options.plan_file
@options.inputs
@options.formats("text", "json", "toml", "mermaid")
@click.option("--strict", is_flag=True, help="Treat a plan file's warnings as faults.")
@options.continuing
@options.settings
def plan(
    words: Sequence[str], plan_file: Path | None, format: str, strict: bool, continuing: bool, **given: Any
) -> int:
    """Plan a goal, or check a plan file, and run nothing."""
    from dagtui.cli.plans import show_plan

    return show_plan(
        options.invocation(given),
        words,
        plan_file,
        format,
        inputs=run_options(given).get("inputs", {}),
        strict=strict,
        continuing=continuing,
    )


@dagtui.command()
@click.argument("words", metavar="[QUERY]", nargs=-1)
@click.option("--json", is_flag=True, help="Print an array of {run, conversation, goal, status, time}.")
@click.option("-n", "--limit", metavar="N", type=click.IntRange(min=1), help="List only the newest N runs.")
@click.option("--delete", metavar="RUN", help="Delete the whole conversation that holds RUN.")
@click.option(
    "--prune",
    metavar="DAYS",
    type=click.IntRange(0, 100_000),
    help="Delete the conversations idle for DAYS, with their backups, snapshots and cache.",
)
def history(
    words: Sequence[str], json: bool, limit: int | None, delete: str | None, prune: int | None
) -> int:
    """List or search stored runs, newest first."""
    from dagtui.cli.history import delete_conversation, list_runs, prune_history

    if prune is not None:
        if words or delete is not None or limit or json:
            raise UsageError(
                "--prune takes no query and no other option.", "Write: dagtui history --prune DAYS"
            )
        return prune_history(prune)
    if delete is None:
        return list_runs(" ".join(words), limit, json=json)
    if words:
        raise UsageError("--delete takes one run, and no query.", "Write: dagtui history --delete RUN")
    return delete_conversation(delete)


@dagtui.command()
@options.stored_run
@options.yes
@options.sample
@options.streams
@options.settings
def resume(reference: str, json: bool, steer: bool, **given: Any) -> int:
    """Finish a run that was interrupted or that waits, with no screen.

    Completed steps are not run again. The run keeps its own settings, except those given as options.
    """
    from dagtui.cli.runs import resume_run

    return resume_run(options.invocation(given), reference, run_options(given), json=json, steer=steer)


@dagtui.command()
@options.stored_run
def replay(reference: str) -> int:
    """Play a stored run in the app, with no model."""
    from dagtui.cli.app import replay_run

    return replay_run(reference)


@dagtui.command()
@options.stored_run
@options.formats("markdown", "json", "plan", "mermaid", "svg")
def export(reference: str, format: Any) -> int:
    """Print a stored run as a report, events, a plan or a picture."""
    from dagtui.cli.history import export_run

    return export_run(reference, format)


@dagtui.command()
@options.stored_run
@click.argument("step", required=False)
@click.option("--partial", is_flag=True, help="Take back what can be, even if that leaves half of a change.")
@options.round_number
def undo(reference: str, step: str | None, partial: bool, round_number: int | None) -> int:
    """Take back the file changes of a run, or of one step."""
    from dagtui.cli.undo import undo_changes

    return undo_changes(reference, step, round_number, partial=partial)


@dagtui.command()
@options.stored_run
@click.argument("step", required=False)
@click.option("--partial", is_flag=True, help="Redo what can be, even if that leaves half of a change.")
@options.round_number
def redo(reference: str, step: str | None, partial: bool, round_number: int | None) -> int:
    """Make again the file changes that were undone."""
    from dagtui.cli.undo import undo_changes

    return undo_changes(reference, step, round_number, partial=partial, redo=True)


@dagtui.command()
@options.stored_run
@click.argument("step")
@options.round_number
def land(reference: str, step: str, round_number: int | None) -> int:
    """Merge the changes that a failed or stopped step holds."""
    from dagtui.cli.undo import land_changes

    return land_changes(reference, step, round_number)


@dagtui.command()
@options.stored_run
@click.argument("step", required=False)
@options.round_number
def diff(reference: str, step: str | None, round_number: int | None) -> int:
    """Print what a run or one step changed, as a patch."""
    from dagtui.cli.undo import print_diff

    return print_diff(reference, step, round_number)


@dagtui.command()
@options.settings
def doctor(**given: Any) -> int:
    """Check the settings, models, MCP servers and history."""
    from dagtui.cli.doctor import examine

    return examine(options.invocation(given))


@dagtui.command()
@options.settings
def acp(**given: Any) -> int:
    """Serve an editor, such as Zed, over the Agent Client Protocol."""
    from dagtui.cli.editors import serve_editor

    return serve_editor(options.invocation(given))


@dagtui.command()
def demo() -> int:
    """Replay a recording of a real run."""
    from dagtui.cli.app import replay_demo

    return replay_demo()


def invoke(arguments: Sequence[str]) -> int:
    """Run a command line, and give its exit status."""
    try:
        return exit_status(
            lambda: dagtui.main(list(arguments), prog_name="dagtui", standalone_mode=False) or 0
        )
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except (click.Abort, KeyboardInterrupt):
        return 128 + signal.SIGINT
