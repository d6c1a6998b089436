"""What can be done to one step of a run, from the graph or from the step's own screen."""

from collections.abc import Awaitable, Callable

from msgspec import Struct
from textual.message import Message
from textual.widget import Widget

from dagtui.commands import LandChanges, MessageStep, RetryStep, StopStep
from dagtui.events import StepStatus
from dagtui.figures import counted
from dagtui.state import RoundState, RunState, StepState
from dagtui.state.changes import list_paths, summarise
from dagtui.ui.base_app import BaseApp
from dagtui.ui.dialogs.roster import Roster
from dagtui.ui.graph.keys import ON_A_STEP
from dagtui.ui.graph.messages import Copy, Send, Undo

CONTROLS = {str(binding.id).removesuffix("_step"): binding for binding in ON_A_STEP}


async def run_dialog_flow(app: BaseApp, owner: Widget, flow: Awaitable[None]) -> None:
    """Start a flow, and hold later keys until its dialog opens, so that they do not act on the graph."""

    async def run() -> None:
        try:
            await flow
        finally:
            app.dialog_opened.set()

    await app.until_a_dialog_opens(lambda: owner.run_worker(run()))


class StepControls(Struct, frozen=True):
    """The actions on one step. Their names are `retry`, `edit`, `stop`, `message`, `undo`, `land`, `copy`."""

    run: RunState
    round_: RoundState
    step: StepState
    roster: Roster
    read_only: bool
    post: Callable[[Message], object]

    def allows(self, control: str) -> bool:
        return control in CONTROLS and not self.refusal(control)

    def refusal(self, control: str) -> str:
        """Say why a control cannot be used on this step just now, or nothing if it can."""
        step = self.step
        if control == "copy":
            return "" if step.result or step.error else "This step has no result to copy."
        if self.read_only:
            return "Nothing can be changed in a replay or in an earlier run."
        if self.round_.draft:
            return "This plan has not started."
        if control == "undo":
            if why := _why_nothing_to_undo(step):
                return why
            return "" if step.finished else "Let this step finish, or stop it, before you undo it."
        if control == "land":
            return "" if step.held and step.held in self.run.held else _why_nothing_to_land(step)
        if self.round_ is not self.run.rounds[-1]:
            return "Only a step of the latest round can be changed."
        at_work = self.run.running and not step.finished
        match control:
            case "retry" if at_work:
                return "This step has not finished."
            case "message" | "stop" if not at_work:
                return "This step is over."
            case "message" if step.spec.run is not None:
                return "A command takes no message."
            case "message" if step.spec.for_each is not None:
                return "A fan-out takes no message. Its items do."
        return ""

    def explain(self, app: BaseApp, key: str) -> None:
        """If `key` is bound to a control that cannot be used now, show the reason."""
        for control, binding in CONTROLS.items():
            if key in app.keymap.get(binding.id or "", binding.key).split(",") and (
                why := self.refusal(control)
            ):
                app.clear_notifications()
                app.notify(why)

    async def use(self, control: str) -> None:
        step = self.step
        match control:
            case "copy":
                self.post(Copy(step.result or step.error or ""))
            case "undo":
                self.post(Undo(step, self.round_.number))
            case "land":
                await self._land()
            case "stop":
                self.post(Send(StopStep(step.id)))
            case "retry":
                await self._retry()
            case "edit":
                await self._edit()
            case "message":
                await self._message()

    async def _retry(self) -> None:
        from dagtui.ui.dialogs.dialog import confirm

        step, doubt = self.step, ""
        while step.blocked_by and (blocker := self.round_.find(step.blocked_by)):
            step, doubt = blocker, f"It blocks {self.step.spec.label}."
        # A stray key should not pay for finished work again, or repeat a command.
        if step.status is StepStatus.COMPLETED:
            doubt = "It has completed."
        about = f"{doubt} It and every step after it will run again."
        if not doubt or await confirm(f"Retry {step.spec.label}?", about, "Run it again", safe=True):
            self.post(Send(RetryStep(step.id)))

    async def _land(self) -> None:
        from dagtui.ui.dialogs.dialog import confirm

        step, held = self.step, self.step.held
        assert held
        about = (
            f"It did not complete, so its work may be unfinished, and no check is run. It holds changes to "
            f"{counted(held.files, 'file')}: {list_paths(held.paths, held.files, 12)}."
        )
        if await confirm(f"Land {step.spec.label}?", about, "Merge them into the folder", safe=True):
            self.post(Send(LandChanges(step.id, self.run.id, self.round_.number)))

    async def _edit(self) -> None:
        from dagtui.ui.dialogs.step_form import RerunForm

        if retry := await RerunForm(self.step, self.roster).ask():
            self.post(Send(retry))

    async def _message(self) -> None:
        from dagtui.ui.dialogs.dialog import TextDialog

        about = "The step hears it at its next model turn. The plan stays as it is."
        if text := await TextDialog(f"Message to {self.step.spec.label}", about).ask():
            self.post(Send(MessageStep(self.step.id, text)))


def _why_nothing_to_land(step: StepState) -> str:
    if any(child.held for child in step.children):
        return "The changes are held by its items. Open it, and land them one by one."
    if step.held:
        return "A later round took up this step's changes."
    if step.unlanded:
        return "This step's changes land when it completes."
    return "This step's changes have landed." if step.landed else "This step holds no changes."


def _why_nothing_to_undo(step: StepState) -> str:
    if summarise(step.all_changes()).count or any(child.shared for child in step.children):
        return ""
    if step.undone:
        return "This step's changes have already been undone."
    if step.shared:
        return "Its commands ran together with other steps', so only the whole run can be undone: /undo."
    return "This step changed no file that undo covers."
