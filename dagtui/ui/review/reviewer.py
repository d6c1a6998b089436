"""A held plan as the user is changing it."""

from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from dagtui.commands import EditPlan, StartPlan
from dagtui.drawing.ink import Ink, Span, wrapped
from dagtui.errors import DagtuiError
from dagtui.plan.graph import placed
from dagtui.plan.model import Step
from dagtui.plan.validate import DISCONNECTED_NODE, mend, quoted
from dagtui.state import RoundState, StepState
from dagtui.text import one_line
from dagtui.ui.dialogs.checks import edit_checks
from dagtui.ui.dialogs.roster import Roster
from dagtui.ui.dialogs.step_form import StepForm
from dagtui.ui.graph.cursor import SelectableGraph
from dagtui.ui.graph.keys import IN_THE_GRAPH
from dagtui.ui.graph.messages import Send
from dagtui.ui.review import edits

_KEYS = {binding.id: binding for binding in IN_THE_GRAPH}


class Reviewer:
    """`round_` is the plan with the user's edits. `source` is the step that a new edge starts from."""

    def __init__(self, graph: SelectableGraph, held: RoundState, roster: Callable[[], Roster]) -> None:
        self.held = self.round_ = held
        self.source: str | None = None
        self._graph, self._roster = graph, roster
        self._versions = [edits.plain([step.spec for step in held.steps.values()])]
        self._checks: tuple[str, ...] | None = None  # The plan's own checks, once the user has edited them.
        self._warnings = [fault.message for fault in held.warnings]
        self._said: tuple[str | None, str, Ink] | None = None

    @property
    def steps(self) -> edits.Steps:
        return self._versions[-1]

    @property
    def checks(self) -> tuple[str, ...]:
        return self.held.planned_checks if self._checks is None else self._checks

    def _step(self, name: str | None) -> Step | None:
        return next((step for step in self.steps if step.id == name), None)

    @property
    def _selected(self) -> Step | None:
        return self._step(self._graph.selected.id if self._graph.selected else None)

    def allows(self, control: str) -> bool:
        if self.source is not None:
            return control in ("connect", "cancel")
        return control in ("start", "add", "edit", "delete", "connect", "checks") or (
            control == "undo" and len(self._versions) > 1
        )

    async def use(self, control: str) -> None:
        if (step := self._selected) is None:
            return
        self._said = None
        try:
            await self._use(control, step)
        except DagtuiError as fault:
            self._said = step.id, one_line(str(fault), 400), Ink.FAILED
        self._graph.update_view()

    async def _use(self, control: str, step: Step) -> None:
        match control:
            case "start":
                self._graph.post_message(Send(StartPlan(self.steps, self._checks)))
            case "add":
                # In a plan of commands there may be no model to give a task to.
                run = "" if all(other.run is not None for other in self.steps) else None
                await self._fill_in(
                    "Add a step", Step(id=edits.new_id(self.steps), run=run, dependencies=(step.id,))
                )
            case "edit":
                await self._fill_in(f"Edit step {step.id}", step)
            case "checks":
                about = "Commands that must succeed at the end. To change a step's own check, edit that step."
                if (checks := await edit_checks(self.checks, about)) is not None:
                    self._checks = checks
            case "delete":
                self._change(edits.delete(self.steps, step), next(iter(step.dependencies), ""))
                self._tell(f"Deleted {quoted(step.label)}. {self._key('undo_step')} brings it back.")
            case "undo":
                self._versions.pop()
                self._change(self._versions.pop(), step.id)
            case "connect" if self.source is None:
                self.source = step.id
                self._graph.select(step.id)
            case "connect" if self.source != step.id:
                steps, outcome = self._connected(step)
                self.source = None
                self._change(steps, step.id)
                self._tell(outcome)
            case _:
                self.source = None

    async def _fill_in(self, title: str, step: Step) -> None:
        form = StepForm(title, step, self._roster(), partial(edits.put, self.steps))
        if (edited := await form.ask()) and edited != step:
            self._change(edits.put(self.steps, edited), edited.id)

    def _connected(self, target: Step) -> tuple[edits.Steps, str]:
        return edits.connect(self.steps, self._step(self.source) or target, target)

    def _change(self, steps: edits.Steps, selected: str) -> None:
        self._versions.append(steps)
        kept = {s.id: was for s in steps if (was := self.held.steps.get(s.id)) and _still_kept(was, s)}
        specs = placed(steps, {name: was.spec.kept_from or name for name, was in kept.items()})
        states = {s.id: replace(kept[s.id], spec=s) if s.kept else StepState(s) for s in specs}
        self.round_ = replace(self.held, steps=states)
        self._warnings = [fault.message for fault in mend(steps, kept)[1] if fault.code == DISCONNECTED_NODE]
        self._graph.post_message(Send(EditPlan(steps)))
        self._graph.select(selected)

    def _tell(self, text: str) -> None:
        """Show a message under the graph until another step is selected."""
        step = self._graph.selected.id if self._graph.selected else None
        self._said = (
            step,
            " ".join([text, *self._warnings[:1]]),
            Ink.WARNING if self._warnings else Ink.COMPLETED,
        )

    def _key(self, action: str) -> str:
        return self._graph.app.key_label(_KEYS[action])

    def foot(self) -> list[list[Span]]:
        """Give the status text under the graph, after the plan's checks if it leaves a line for them.

        It always takes two lines, so that the graph does not move.
        """
        text, ink = self._status()
        width = max(4, self._graph.size.width - 2)
        checks = one_line(f"Checked at the end with: {', '.join(self.checks)}", 400) if self.checks else ""
        lines = [[Span(line, ink)] for line in wrapped(text, width, 2, self._graph.glyphs)]
        return [[Span(self._graph.glyphs.clip(checks, width), Ink.LIT)], *lines][-2:]

    def _status(self) -> tuple[str, Ink]:
        step, source = self._selected, self._step(self.source)
        if source and step and step is not source:
            try:
                return f"Press {self._key('open_step')}, and {self._connected(step)[1]}", Ink.LIT
            except DagtuiError as fault:
                return one_line(str(fault), 400), Ink.FAILED
        if source:
            return f"Select the step that should wait for {quoted(source.label)}.", Ink.LIT
        if self._said and step and self._said[0] == step.id:
            return self._said[1:]
        if self._warnings:
            more = f" (+{len(self._warnings) - 1} more)" if len(self._warnings) > 1 else ""
            return f"!{more} {one_line(self._warnings[0], 400)}", Ink.WARNING
        return f"Nothing runs until you press {self._key('start_plan')}.", Ink.MUTED


def _still_kept(was: StepState, step: Step) -> bool:
    return was.spec.kept and (was.spec.task, was.spec.run, was.spec.check) == (
        step.task,
        step.run,
        step.check,
    )
