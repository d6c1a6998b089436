"""Going on with a run that has stopped, with a higher budget or another key if it needs one."""

from dagtui import figures
from dagtui.commands import ResumeRun
from dagtui.errors import UsageError
from dagtui.events import RunStatus
from dagtui.ui.controller.controller import Controller
from dagtui.ui.dialogs.dialog import confirm
from dagtui.ui.flows import keys, sending
from dagtui.ui.widgets.header import model_name


async def resume(controller: Controller) -> None:
    if controller.interrupted_conversation:
        await controller.open(controller.interrupted_conversation)
    run = controller.latest_work or controller.require_run()
    if not controller.can_resume:
        raise UsageError("This run has nothing left to resume.", "To run a step again, press r on it.")
    spent = run.status is RunStatus.OVER_BUDGET
    about = f"This run has used {figures.tokens(run.usage.tokens)} ({figures.cost(run.usage.cost)})."
    if not spent or await confirm("Raise the budget?", about, "Double the budget and go on", safe=True):
        await sending.resume(controller, ResumeRun(run.id, raised_budget=spent))


async def replace_key(controller: Controller) -> None:
    """Ask for a key in place of the one that ended the run, and go on with the run."""
    fault, run = controller.refused_key, controller.latest_work
    if not (fault and run):
        return
    title = f"Key for {model_name(fault.deployment.model)}"
    if key := await keys.ask_for_key(controller, title, fault.deployment, fault.variable, fault.cause):
        await keys.keep_key(controller, fault.variable, key)
        if controller.prompt.message == run.goal:
            controller.prompt.take()
        await sending.resume(controller, ResumeRun(run.id))
