"""Putting a model to use: naming it in the header, trying it, and remembering it."""

from functools import partial

from msgspec.structs import replace

from dagtui.session.model_setup import is_built_in
from dagtui.settings.schema import Deployment
from dagtui.ui.controller.controller import Controller
from dagtui.ui.controller.offers import NO_MODEL
from dagtui.ui.dialogs.waiting import WaitDialog
from dagtui.ui.widgets.header import model_name


async def name_models(controller: Controller) -> tuple[list[str], str | None]:
    """Put the models in the header. Give their names, and how they were found. Raises NoModel."""
    chosen = await controller.session.model_setup.choose()
    names = [chosen.smart, chosen.fast]
    controller.model_names = " · ".join(dict.fromkeys(map(model_name, names)))
    controller.show_setup()
    controller.offers.drop(NO_MODEL.action)
    return names, chosen.note


async def switch(controller: Controller, role: str, deployment: Deployment, *, save: bool = True) -> bool:
    """Try a model, and then use it.

    The choice is saved, so a misspelt name would break every later launch.
    """
    try_it = partial(controller.session.model_setup.try_model, role, deployment)
    title = "Downloading the model" if is_built_in(deployment.model) else "Trying the model"
    if works := await WaitDialog(title).during(try_it):
        await use(controller, {role: deployment}, save=save)
    return works


async def use(controller: Controller, chosen: dict[str, Deployment], *, save: bool = True) -> None:
    roles = {role: (deployment,) for role, deployment in chosen.items()}
    controller.models_picked = True
    controller.adjust(lambda settings: replace(settings, models=settings.models | roles))
    await name_models(controller)
    said = " and ".join(f"{one.model} as the {role} model" for role, one in chosen.items())
    controller.screen.say(f"Using {said}{', from the next call' if controller.session.running else ''}.")
    for role, deployment in chosen.items() if save else ():
        await controller.session.model_setup.save_model(role, deployment)
