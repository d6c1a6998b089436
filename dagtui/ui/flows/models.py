"""Choosing models: saying which were found, setting one up, and switching."""

import asyncio
from contextlib import suppress
from typing import Any

from msgspec import convert
from msgspec.structs import asdict, replace

from dagtui.errors import DagtuiError
from dagtui.models.checks import check_key, check_models
from dagtui.models.client import ModelClient
from dagtui.models.local.download import download
from dagtui.models.local.files import DEFAULT_DESCRIPTION
from dagtui.models.protocol import NoModel
from dagtui.models.providers import BUILT_IN, PROVIDERS, Provider, is_built_in
from dagtui.models.setup.discovery import offers
from dagtui.models.setup.keys import keep_key
from dagtui.plan.model import Plan
from dagtui.settings.record import record, recorded_models
from dagtui.settings.saved import save_choice
from dagtui.settings.schema import FAST, SMART, Deployment, Settings
from dagtui.state import RunState
from dagtui.ui.chat.narrator import warning
from dagtui.ui.controller.controller import NO_MODEL
from dagtui.ui.dialogs.dialog import Choice, Picker, TextDialog, confirm
from dagtui.ui.dialogs.waiting import Progress, WaitDialog
from dagtui.ui.screens.conversation import ConversationScreen
from dagtui.ui.widgets.header import model_name

_ROLES = {SMART: "plans, analyses and answers", FAST: "runs simple steps"}
_WELCOME = (
    "dagtui needs a model. It found no provider's key, and no Ollama or LM Studio running. "
    "For a server of your own, start dagtui with --model and --api-base.\n"
    "What you have typed is kept."
)


def needed(plan: Plan | None) -> bool:
    return plan is None or bool(plan.goal) or any(step.run is None for step in plan.steps)


Roles = dict[str, tuple[Deployment, ...]]


def _recorded(stored: dict[str, Any]) -> Roles:
    return convert(
        {key.removeprefix("models."): each for key, each in recorded_models(stored).items()}, Roles
    )


def _places(roles: Roles) -> dict[str, list[str]]:
    return {
        role: [f"{one.model} at {one.api_base}" if one.api_base else one.model for one in each]
        for role, each in roles.items()
    }


def _listed(roles: Roles) -> str:
    return ", ".join(dict.fromkeys(place for each in _places(roles).values() for place in each))


async def agree_on_models(screen: ConversationScreen, run: RunState) -> bool:
    """Ask before a run's work goes to other models than its own. False if the user backed out."""
    with suppress(NoModel):
        await _name_models(screen)
    present = screen.session.with_found(screen.session.settings)
    had, has = _recorded((run.resumed or run.start).settings), _recorded(record(present))
    if screen.desk.models_picked or not had or _places(had) == _places(has):
        return True
    about = f"This run had {_listed(had)}.\nNow dagtui has {_listed(has) or 'no model'}."
    choices = [Choice("own", "Go on with the run's own"), Choice("present", "Use the present ones")]
    choice = await Picker("Which models?", choices, about=about).ask()
    if choice == "own":
        # What the history does not hold, such as `params`, stays as the settings have it.
        changed = {role: each for role, each in had.items() if _places(had)[role] != _places(has).get(role)}
        kept = {role: each for role, each in present.models.items() if role in had or role not in has}
        screen.desk.adjust(lambda settings: replace(settings, models=kept | changed))
    return choice is not None


async def _name_models(screen: ConversationScreen) -> tuple[list[str], str | None]:
    """Put the models in the header. Give their names, and how they were found. Raises NoModel."""
    models, note = screen.session.models, None
    if isinstance(models, ModelClient):
        models.configure(screen.session.settings)
        chosen = await models.choose()
        names, note = [chosen.smart, chosen.fast], chosen.note
    else:
        names = [(await models.describe(role)).name for role in _ROLES]
    screen.desk.models = " · ".join(dict.fromkeys(map(model_name, names)))
    screen.desk.show_setup()
    screen.desk.drop_offer(NO_MODEL.action)
    return names, note


async def introduce(screen: ConversationScreen) -> None:
    """Say which model was found, and load what calling it takes while the user types."""
    try:
        _, note = await _name_models(screen)
    except NoModel:
        screen.desk.make_offer(NO_MODEL)
        return
    if note:
        screen.say(f"{note} /model changes that.")
    if isinstance(screen.session.models, ModelClient):
        screen.attempt(screen.session.models.warm_up)


async def make_ready(screen: ConversationScreen) -> bool:
    """See that a run will have a model. False if the user backed out."""
    models = screen.session.models
    if not isinstance(models, ModelClient):
        return True
    try:
        await _name_models(screen)
    except NoModel:
        if not await set_up(screen):
            return False
    return await WaitDialog("Downloading the model").during(models.prepare, only_with_progress=True)


async def set_up(screen: ConversationScreen) -> bool:
    """Take a key, or fetch the built-in model. False if the user backed out."""
    choices: list[Choice[Provider | str]] = [
        Choice(BUILT_IN, "Built-in model", "no key; runs on this computer"),
        *(
            Choice[Provider | str](provider, provider.title, f"with a key, for {model_name(provider.smart)}")
            for provider in PROVIDERS
        ),
    ]
    about = "A key is tried with one short call before it is kept." if screen.desk.models else _WELCOME
    while choice := await Picker("Set up a model", choices, about=about).ask():
        try:
            if await (_take_key(screen, choice) if isinstance(choice, Provider) else _take_built_in(screen)):
                return True
        except DagtuiError as fault:
            about = f"✗ {fault}"
    return False


async def _take_key(screen: ConversationScreen, provider: Provider) -> bool:
    roles = {SMART: Deployment(model=provider.smart), FAST: Deployment(model=provider.fast)}
    folders, fault, key = screen.app.folders, "", ""
    about = f"Paste your key. It is tried first, then kept in the system keyring as {provider.key_variable}."
    while key := await TextDialog(f"Key for {provider.title}", fault or about, secret=True).ask() or "":
        try:
            if await WaitDialog("Trying the key").during(lambda _: check_key(provider, key, folders)):
                break
        except DagtuiError as error:
            fault = f"✗ {error.cause}\n\nPaste the key again, or press Esc."
    if not key:
        return False
    try:
        await keep_key(provider.key_variable, key, folders)
    except DagtuiError as error:
        # The key ends with this process, so a saved choice of its models would fail the next time.
        screen.say(warning(f"{error.cause} {error.cure}"))
        await _use(screen, roles, save=False)
    else:
        await _use(screen, roles)
    return True


async def _take_built_in(screen: ConversationScreen) -> bool:
    about = f"{DEFAULT_DESCRIPTION}. A download that is stopped carries on the next time."
    agreed = await confirm("The built-in model", about, "Download and use it", safe=True)
    return agreed and await _switch(screen, SMART, BUILT_IN)


async def pick(screen: ConversationScreen, name: str = "") -> None:
    if name:
        await _switch(screen, SMART, name)
        return
    now = ["", ""]
    with suppress(NoModel):
        now, _ = await _name_models(screen)
    roles = [
        Choice(role, f"{role}: {model or 'not set'}", does)
        for (role, does), model in zip(_ROLES.items(), now, strict=True)
    ]
    role = await Picker("Models", [*roles, Choice("", "Set up a key or the built-in model")]).ask()
    if role == "":
        await set_up(screen)
    elif role and (name := await _ask_for_model(screen, role, now[list(_ROLES).index(role)]) or ""):
        await _switch(screen, role, name)


async def _ask_for_model(screen: ConversationScreen, role: str, now: str) -> str | None:
    sources = {
        one.model: "in your settings" for some in screen.session.settings.models.values() for one in some
    }
    sources |= {offer.name: offer.source for offer in await offers(screen.app.folders)}
    sources[BUILT_IN] = DEFAULT_DESCRIPTION
    return await Picker(
        f"The {role} model",
        [Choice(name, name, source) for name, source in sources.items()],
        current=now,
        filter="Type to filter, or name any model: provider/model",
        other=lambda typed: Choice(typed, typed, "use this name"),
    ).ask()


def deployment_for(name: str, role: str, settings: Settings) -> Deployment:
    """A model that the settings know keeps its table. A sibling of the role's model keeps its server."""
    known = {one.model: one for some in settings.models.values() for one in some}
    if name in known or is_built_in(name):
        return known.get(name) or Deployment(model=name)
    present = settings.models.get(role) or settings.models.get(SMART)
    if not present:
        return Deployment(model=name, api_base=settings.api_base)
    if "/" in name and name.partition("/")[0] != present[0].model.partition("/")[0]:
        return Deployment(model=name)
    return Deployment(model=name, api_base=present[0].api_base, api_key_env=present[0].api_key_env)


async def _switch(screen: ConversationScreen, role: str, name: str) -> bool:
    """A choice is remembered, so a misspelt one would fail every later start: try it first."""
    folders, deployment = screen.app.folders, deployment_for(name, role, screen.session.settings)

    async def try_it(progress: Progress) -> None:
        if is_built_in(name):
            await download(name, folders, progress)
        elif not (found := (await check_models(Settings(models={SMART: (deployment,)}), folders))[0]).ok:
            raise DagtuiError(found.detail, f"{found.cure} The {role} model is as it was.".strip())

    title = "Downloading the model" if is_built_in(name) else "Trying the model"
    if works := await WaitDialog(title).during(try_it):
        await _use(screen, {role: deployment})
    return works


async def _use(screen: ConversationScreen, chosen: dict[str, Deployment], *, save: bool = True) -> None:
    roles = {role: (deployment,) for role, deployment in chosen.items()}
    screen.desk.models_picked = True
    screen.desk.adjust(lambda settings: replace(settings, models=settings.models | roles))
    await _name_models(screen)
    said = " and ".join(f"{one.model} as the {role} model" for role, one in chosen.items())
    screen.say(f"Using {said}{', from the next call' if screen.live else ''}.")
    for role, deployment in chosen.items() if save else ():
        table = {key: value for key, value in asdict(deployment).items() if value not in (None, {})}
        await asyncio.to_thread(save_choice, screen.app.folders, f"models.{role}", table)
