"""`dagtui doctor`."""

import textwrap

from dagtui.cli.console import write_stdout
from dagtui.cli.headless import until_signal
from dagtui.cli.invocation import Invocation
from dagtui.cli.log import start_log
from dagtui.session.diagnostics import SETTINGS, Finding, Verdict, diagnose


def examine(invocation: Invocation) -> int:
    """Print each finding. The exit status is 2 if the settings cannot be read, and 1 for any other fault."""
    start_log(invocation.folders)
    faulty: set[str] = set()

    def report(finding: Finding) -> None:
        head = f"{finding.verdict:<6}{finding.subject:<12} "
        write_stdout(head + textwrap.indent(finding.text.strip(), " " * len(head)).lstrip() + "\n")
        if finding.verdict is Verdict.FAULT:
            faulty.add(finding.subject)

    async def main() -> int:
        await diagnose(invocation.sources, report)
        return 2 if SETTINGS in faulty else 1 if faulty else 0

    return until_signal(main)
