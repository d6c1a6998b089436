"""Writing to stdout and stderr. Nothing that reaches a terminal can hold an escape sequence but our own."""

import os
import sys
from contextlib import suppress

import click

from dagtui.text import printable


def say(text: str) -> None:
    """Write a command's result. A pipe gets it exactly as it is."""
    sys.stdout.write(printable(text) if sys.stdout.isatty() else text)
    sys.stdout.flush()


def tell(text: str, colour: str | None = None) -> None:
    """Write a line to stderr. If nobody reads that any more, the work still goes on."""
    line = printable(text)
    if colour and not os.environ.get("NO_COLOR"):
        line = click.style(line, dim=True) if colour == "dim" else click.style(line, fg=colour)
    with suppress(OSError):
        click.echo(line, err=True)


def warn(text: str) -> None:
    tell(f"Warning: {text}", "yellow")


def complain(text: str) -> None:
    tell(f"Error: {text}", "red")
