"""Choosing models: saying which were found, setting one up, and switching."""

from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from dagtui.errors import DagtuiError
from dagtui.session.model_setup import (
    BUILT_IN,
    DEFAULT_DESCRIPTION,
    PROVIDERS,
    NoModel,
    Provider,
    Roles,
    deployment_for,
    is_built_in,
    roles_of_run,
    roles_of_settings,
)
from dagtui.settings.schema import FAST, SMART, Deployment
from dagtui.state import RunState
from dagtui.ui.chat.narrator import warning
from dagtui.ui.controller.controller import Controller
from dagtui.ui.controller.offers import NO_MODEL
from dagtui.ui.dialogs.dialog import Choice, Picker, TextDialog, confirm
from dagtui.ui.dialogs.waiting import WaitDialog
from dagtui.ui.widgets.header import model_name

_ROLES = {SMART: "plans, analyses and answers", FAST: "runs simple steps"}
_WELCOME = (
    "dagtui needs a model. It found no provider's key, and no Ollama or LM Studio running. "
    "For a server of your own, start dagtui with --model and --api-base.\n"
    "What you have typed is kept."
)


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
        await _name_models(controller)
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


async def _name_models(controller: Controller) -> tuple[list[str], str | None]:
    """Put the models in the header. Give their names, and how they were found. Raises NoModel."""
    chosen = await controller.session.model_setup.choose()
    names = [chosen.smart, chosen.fast]
    controller.model_names = " · ".join(dict.fromkeys(map(model_name, names)))
    controller.show_setup()
    controller.offers.drop(NO_MODEL.action)
    return names, chosen.note


async def introduce(controller: Controller) -> None:
    """Say which model was found, and load what calling it takes while the user types."""
    try:
        _, note = await _name_models(controller)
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
            await _name_models(controller)
    elif not await set_up(controller):
        return False
    return await WaitDialog("Downloading the model").during(setup.prepare, only_with_progress=True)


async def set_up(controller: Controller) -> bool:
    """Ask for a provider's key, or download the built-in model. Give False if the user cancels."""
    choices: list[Choice[Provider | str]] = [
        Choice(BUILT_IN, "Built-in model", "no key; runs on this computer"),
        *(
            Choice[Provider | str](provider, provider.title, f"with a key, for {model_name(provider.smart)}")
            for provider in PROVIDERS
        ),
    ]
    about = "A key is tried with one short call before it is kept." if controller.model_names else _WELCOME
    while choice := await Picker("Set up a model", choices, about=about).ask():
        try:
            if await (
                _take_key(controller, choice) if isinstance(choice, Provider) else _take_built_in(controller)
            ):
                return True
        except DagtuiError as fault:
            about = f"✗ {fault}"
    return False


async def _take_key(controller: Controller, provider: Provider) -> bool:
    roles = {SMART: Deployment(model=provider.smart), FAST: Deployment(model=provider.fast)}
    setup, fault, key = controller.session.model_setup, "", ""
    about = f"Paste your key. It is tried first, then kept in the system keyring as {provider.key_variable}."
    while key := await TextDialog(f"Key for {provider.title}", fault or about, secret=True).ask() or "":
        try:
            if await WaitDialog("Trying the key").during(lambda _: setup.try_key(provider, key)):
                break
        except DagtuiError as error:
            fault = f"✗ {error.cause}\n\nPaste the key again, or press Esc."
    if not key:
        return False
    try:
        await setup.save_key(provider, key)
    except DagtuiError as error:
        # The key ends with this process, so a saved choice of its models would fail the next time.
        controller.screen.say(warning(f"{error.cause} {error.cure}"))
        await _use(controller, roles, save=False)
    else:
        await _use(controller, roles)
    return True


async def _take_built_in(controller: Controller) -> bool:
    about = f"{DEFAULT_DESCRIPTION}. A download that is stopped carries on the next time."
    agreed = await confirm("The built-in model", about, "Download and use it", safe=True)
    return agreed and await _switch(controller, SMART, BUILT_IN)


async def pick(controller: Controller, name: str = "") -> None:
    if name:
        await _switch(controller, SMART, name)
        return
    now = ["", ""]
    with suppress(NoModel):
        now, _ = await _name_models(controller)
    roles = [
        Choice(role, f"{role}: {model or 'not set'}", does)
        for (role, does), model in zip(_ROLES.items(), now, strict=True)
    ]
    role = await Picker("Models", [*roles, Choice("", "Set up a key or the built-in model")]).ask()
    if role == "":
        await set_up(controller)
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


async def _switch(controller: Controller, role: str, name: str) -> bool:
    """Try a model, and then use it.

    The choice is saved, so a misspelt name would break every later launch.
    """
    deployment = deployment_for(name, role, controller.session.settings)
    try_it = partial(controller.session.model_setup.try_model, role, deployment)
    title = "Downloading the model" if is_built_in(name) else "Trying the model"
    if works := await WaitDialog(title).during(try_it):
        await _use(controller, {role: deployment})
    return works


async def _use(controller: Controller, chosen: dict[str, Deployment], *, save: bool = True) -> None:
    roles = {role: (deployment,) for role, deployment in chosen.items()}
    controller.models_picked = True
    controller.adjust(lambda settings: replace(settings, models=settings.models | roles))
    await _name_models(controller)
    said = " and ".join(f"{one.model} as the {role} model" for role, one in chosen.items())
    controller.screen.say(f"Using {said}{', from the next call' if controller.session.running else ''}.")
    for role, deployment in chosen.items() if save else ():
        await controller.session.model_setup.save_model(role, deployment)
