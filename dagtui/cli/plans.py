"""`dagtui plan`."""

import shutil
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path

from dagtui.cli.console import print_stderr, warn, write_stdout
from dagtui.cli.goal import read_work
from dagtui.cli.headless import (
    continue_conversation,
    headless_session,
    ready_models,
    until_signal,
    without_review,
)
from dagtui.cli.invocation import Invocation
from dagtui.errors import UsageError
from dagtui.plan.files import dump_plan
from dagtui.plan.graph import placed
from dagtui.plan.inputs import given_values
from dagtui.plan.model import Input, Plan, Step
from dagtui.text import one_line


def show_plan(
    invocation: Invocation,
    words: Sequence[str],
    plan_file: Path | None,
    format: str,
    *,
    inputs: Mapping[str, str],
    strict: bool,
    continuing: bool,
) -> int:
    session = headless_session(without_review(invocation))
    settings = session.settings
    work = read_work(words, plan_file, session.sources, settings, strict=strict)
    given_values(work.plan.inputs if work.plan else (), inputs)
    if work.plan:
        return _show(work.plan, format, ascii=settings.ui.ascii)

    async def propose() -> int:
        if settings.run.planner == "llm" and (no_model := await ready_models(session)):
            raise UsageError(no_model.cause, f"{no_model.cure}\n--planner rules plans with no model.")
        if continuing:
            await continue_conversation(session)
        return _show(await session.propose(work.goal), format, ascii=settings.ui.ascii)

    return until_signal(propose, session.aclose)


def _show(plan: Plan, format: str, *, ascii: bool) -> int:
    for warning in plan.warnings:
        warn(str(warning))
    if format in ("json", "toml"):
        if not plan.steps:
            print_stderr(
                f"No steps are needed, so one step holds the goal. The reply was: {plan.answer}", "dim"
            )
        write_stdout(
            dump_plan(plan, "json" if format == "json" else "toml", annotated=format == "json"), quoted=True
        )
    elif format == "mermaid":
        from dagtui.drawing.mermaid import to_mermaid

        if not plan.steps:
            print_stderr(f"No steps are needed. The reply was: {plan.answer}", "dim")
        write_stdout(to_mermaid(plan.steps))
    else:
        write_stdout(
            (_drawn(plan, ascii=ascii) if plan.steps else f"No steps are needed. {plan.answer or ''}") + "\n"
        )
    return 0


def _drawn(plan: Plan, *, ascii: bool) -> str:
    """Draw the graph, and under it list each task that does not fit in its box."""
    from dagtui.drawing.plain_text import draw_plan

    width = shutil.get_terminal_size((100, 24)).columns
    picture = draw_plan(placed(plan.steps), width, ascii=ascii)
    texts = {one_line(step.id): one_line(step.task or f"$ {step.run}", 2000) for step in plan.steps}
    tasks = [
        textwrap.fill(f"{name}: {text}", max(20, width), subsequent_indent="  ")
        for name, text in texts.items()
        if text.removeprefix("$ ") not in picture
    ]
    options = "\n".join(filter(None, map(_options_line, plan.steps)))
    inputs = "\n".join(map(_input_line, plan.inputs))
    return "\n\n".join(filter(None, [picture, "\n".join(tasks), options, inputs]))


def _options_line(step: Step) -> str:
    """Say what the picture cannot show: when a step runs, and what it saves."""
    notes = (
        step.when == "failed" and "runs only after a failure",
        step.when == "always" and "runs even after a failure",
        step.confirm and f'asks "{step.confirm}"',
        step.optional and "is optional",
        step.retries and f"is tried up to {step.retries + 1} times",
        step.save and f"saves to {step.save}",
    )
    listed = ", ".join(str(note) for note in notes if note)
    return listed and one_line(f"{step.id} {listed}", 400)


def _input_line(each: Input) -> str:
    notes = (each.description, "required" if each.default is None else f'default "{each.default}"')
    return one_line(f"--input {each.name}=VALUE ({'; '.join(filter(None, notes))})", 400)
