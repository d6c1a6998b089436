"""Exporting a run as a report, events, a plan file or a picture."""

from collections.abc import Mapping, Sequence
from typing import Literal

from msgspec import structs

from dagtui.errors import DagtuiError
from dagtui.events import Event, to_json
from dagtui.history.event_log import LaterEvent
from dagtui.plan.model import Plan, Step, written_fields
from dagtui.state import RoundState, RunState, StepState, fold

Format = Literal["markdown", "json", "plan", "mermaid", "svg"]


def export(events: Sequence[Event], format: Format, *, interrupted: bool = False) -> str:
    """Give the export, which ends in a newline.

    No event says that a run's process died, so the caller passes `interrupted` from the history.
    """
    if format == "json":
        lines = (event.line if isinstance(event, LaterEvent) else to_json(event) for event in events)
        return "[\n" + ",\n".join(lines) + "\n]\n"
    run = fold(events)
    if interrupted and run.running:
        run.mark_interrupted()
    match format:
        case "markdown":
            from dagtui.history.report import to_markdown

            text = to_markdown(run)
        case "plan":
            from dagtui.plan.files import dump_plan

            text = dump_plan(_as_plan_file(run), "toml", annotated=False)
        case "mermaid":
            from dagtui.drawing.mermaid import to_mermaid

            steps = _last_graph(run).steps.values()
            text = to_mermaid([step.spec for step in steps], {step.id: step.status for step in steps})
        case "svg":
            from dagtui.drawing.svg import to_svg

            text = to_svg(_last_graph(run))
    return text.rstrip("\n") + "\n"


def _last_plan(run: RunState) -> RoundState:
    """Give the last round that has steps. A follow-up that got a direct reply leaves one that has none."""
    if not run.planned_rounds:
        raise DagtuiError(
            f"Run {run.id} has no steps: it ended before it had a plan.", "Export it as markdown or json."
        )
    return next((round_ for round_ in reversed(run.planned_rounds) if round_.steps), run.planned_rounds[-1])


def _last_graph(run: RunState) -> RoundState:
    if not (round_ := _last_plan(run)).steps:
        raise DagtuiError(
            f"Run {run.id} has no steps: it was answered directly.", "Export it as markdown, json or plan."
        )
    return round_


def _as_plan_file(run: RunState) -> Plan:
    """Give the last round as a plan. Its goal includes the follow-ups that the round was planned for.

    The values that its inputs had become their defaults.
    """
    round_ = _last_plan(run)
    start, written = run.start, {step.id: step for step in run.start.steps}
    goal = run.request(round_.follow_ups_heard).replace(start.goal, start.written_goal or start.goal, 1)
    steps = tuple(_unfilled(_as_file_step(s), written.get(s.id), start.inputs) for s in round_.steps.values())
    settings = run.stored_settings.get("run", {})
    planned = run.last_round.planned_checks if run.last_round else ()
    check = tuple(dict.fromkeys([*settings.get("check", ()), *run.start.check, *run.added_checks, *planned]))
    # A plan file's steps share the folder by default, so a plan whose steps did not has to say so.
    was_isolated = any(step.isolated and not step.spec.isolated for step in round_.all_steps())
    isolation = start.isolation or settings.get("isolation") or ("auto" if was_isolated else None)
    return Plan(
        steps=steps,
        goal=goal if start.judged or not steps else None,
        check=check,
        inputs=tuple(
            structs.replace(each, default=start.inputs[each.name]) for each in start.declared_inputs
        ),
        isolation=isolation,
    )


def _unfilled(step: Step, written: Step | None, inputs: Mapping[str, str]) -> Step:
    """Put `{NAME}` back wherever the step still holds what the plan file's text was filled in to."""
    if written is None or not inputs:
        return step
    from dagtui.plan.inputs import FILLED_FIELDS, filled_step

    filled = filled_step(written, inputs)
    same = (name for name in FILLED_FIELDS if getattr(step, name) == getattr(filled, name))
    return structs.replace(step, **{name: getattr(written, name) for name in same})


def _as_file_step(step: StepState) -> Step:
    plain = Step(**written_fields(step.spec))
    # The steps that this one added are in the plan already, so it must not add them a second time.
    may_add = plain.may_add_steps and not step.steps_added
    return structs.replace(plain, model_hint=step.chosen_model or plain.model_hint, may_add_steps=may_add)
