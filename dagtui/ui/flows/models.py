"""Choosing models: saying which were found, making sure that a run has one, and switching."""

from contextlib import suppress

from msgspec.structs import replace

from dagtui.session.model_setup import NoModel, Roles, deployment_for, roles_of_run, roles_of_settings
from dagtui.settings.schema import FAST, SMART
from dagtui.state import RunState
from dagtui.ui.controller.controller import Controller
from dagtui.ui.controller.offers import NO_MODEL
from dagtui.ui.dialogs.dialog import Choice, Picker
from dagtui.ui.dialogs.waiting import WaitDialog
from dagtui.ui.flows import set_up
from dagtui.ui.flows.model_choice import name_models, switch

_ROLES = {SMART: "plans, analyses and answers", FAST: "runs simple steps"}


def _places(roles: Roles) -> dict[str, list[str]]:
    return {
        role: [f"{one.model} at {one.api_base}" if one.api_base else one.model for one in each]
        for role, each in roles.items()
    }


def _listed(roles: Roles) -> str:
    return ", ".join(dict.fromkeys(place for each in _places(roles).values() for place in each))


async def agree_on_models(controller: Controller, run: RunState) -> bool:
    """If the present models are not the run's own, ask which to use. Give False if the user cancels."""
    with suppress(NoModel):
        await name_models(controller)
    present = controller.session.with_found(controller.session.settings)
    had, has = roles_of_run(run), roles_of_settings(present)
    if controller.models_picked or not had or _places(had) == _places(has):
        return True
    about = f"This run had {_listed(had)}.\nNow dagtui has {_listed(has) or 'no model'}."
    choices = [Choice("own", "Go on with the run's own"), Choice("present", "Use the present ones")]
    choice = await Picker("Which models?", choices, about=about).ask()
    if choice == "own":
        # What the history does not hold, such as `params`, stays as the settings have it.
        changed = {role: each for role, each in had.items() if _places(had)[role] != _places(has).get(role)}
        kept = {role: each for role, each in present.models.items() if role in had or role not in has}
        controller.adjust(lambda settings: replace(settings, models=kept | changed))
    return choice is not None


async def introduce(controller: Controller) -> None:
    """Say which model was found, and load what calling it takes while the user types."""
    try:
        _, note = await name_models(controller)
    except NoModel:
        controller.offers.add(NO_MODEL)
        return
    if note:
        controller.screen.say(f"{note} /model changes that.")
    controller.screen.run_in_background(controller.session.model_setup.warm_up)


async def make_ready(controller: Controller) -> bool:
    """Make sure that a run will have a model, setting one up if need be. Give False if the user cancels."""
    setup = controller.session.model_setup
    if await setup.ensure_chosen():
        with suppress(NoModel):
            await name_models(controller)
    elif not await set_up.choose(controller):
        return False
    return await WaitDialog("Downloading the model").during(setup.prepare, only_with_progress=True)


async def pick(controller: Controller, name: str = "") -> None:
    if name:
        await _switch(controller, SMART, name)
        return
    now = ["", ""]
    with suppress(NoModel):
        now, _ = await name_models(controller)
    roles = [
        Choice(role, f"{role}: {model or 'not set'}", does)
        for (role, does), model in zip(_ROLES.items(), now, strict=True)
    ]
    role = await Picker("Models", [*roles, Choice("", "Set up a model or a key")]).ask()
    if role == "":
        await set_up.choose(controller)
    elif role and (name := await _ask_for_model(controller, role, now[list(_ROLES).index(role)]) or ""):
        await _switch(controller, role, name)


async def _ask_for_model(controller: Controller, role: str, now: str) -> str | None:
    sources = await controller.session.model_setup.available(controller.session.settings)
    return await Picker(
        f"The {role} model",
        [Choice(name, name, source) for name, source in sources.items()],
        current=now,
        filter="Type to filter, or name any model: provider/model",
        other=lambda typed: Choice(typed, typed, "use this name"),
    ).ask()


async def _switch(controller: Controller, role: str, name: str) -> None:
    await switch(controller, role, deployment_for(name, role, controller.session.settings))
