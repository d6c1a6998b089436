"""Setting up a model: a provider's key, Ollama, a server of the user's own, or the built-in one."""

from collections.abc import Awaitable, Callable
from functools import partial

from dagtui.errors import DagtuiError
from dagtui.session.model_setup import (
    BUILT_IN,
    DEFAULT_DESCRIPTION,
    PROVIDERS,
    Provider,
    key_variable_for,
    ollama_address,
    whole_address,
)
from dagtui.settings.schema import FAST, SMART, Deployment
from dagtui.ui.controller.controller import Controller
from dagtui.ui.dialogs.dialog import Choice, Picker, TextDialog, confirm
from dagtui.ui.dialogs.waiting import WaitDialog
from dagtui.ui.flows.keys import ask_for_key, keep_key
from dagtui.ui.flows.model_choice import switch, use
from dagtui.ui.widgets.header import model_name

# One way to set a model up. It gives False if the user turns back.
Way = Callable[[Controller], Awaitable[bool]]

_WELCOME = (
    "dagtui needs a model, and found no key and no running Ollama or LM Studio. What you have typed is kept."
)
_NO_OLLAMA = """\
No Ollama with a chat model answers at this address.

1. Install it from ollama.com, and start it.
2. In another terminal, run: ollama pull qwen3
3. Press Enter to look again.

If it runs on another computer, give that address."""
_SERVER = """\
Give the address of a server that speaks OpenAI's protocol, such as vLLM, llama.cpp, LM Studio or a gateway.

For example: http://localhost:8000/v1"""


async def choose(controller: Controller) -> bool:
    """Offer every way to get a model, and the demo. Give False if the user ends with none."""
    choices: list[Choice[Way]] = [
        Choice(_take_built_in, "Built-in model", "no key; runs on this computer"),
        Choice(_take_ollama, "Ollama", "no key; a model that you have pulled"),
        Choice(_take_server, "A server of your own", "vLLM, llama.cpp, LM Studio or a gateway"),
        *(
            Choice[Way](
                partial(_take_provider, each), each.title, f"with a key, for {model_name(each.smart)}"
            )
            for each in PROVIDERS
        ),
        Choice(_watch_demo, "Watch the demo first", "a recorded run; needs no model"),
    ]
    about = "A model is tried with one short call before it is kept." if controller.model_names else _WELCOME
    way = None
    while way := await _Ways("Set up a model", choices, about=about, current=way).ask():
        try:
            if await way(controller):
                return True
        except DagtuiError as fault:
            about = f"✗ {fault}"
    return False


class _Ways(Picker[Way]):
    BODY_ROWS = 3


async def _watch_demo(controller: Controller) -> bool:
    await controller.screen.play_demo()
    return False


async def _take_provider(provider: Provider, controller: Controller) -> bool:
    roles = {SMART: Deployment(model=provider.smart), FAST: Deployment(model=provider.fast)}
    if key := await ask_for_key(controller, f"Key for {provider.title}", roles[FAST], provider.key_variable):
        # If the key ends with this process, a saved choice of its models would fail the next time.
        await use(controller, roles, save=await keep_key(controller, provider.key_variable, key))
    return bool(key)


async def _take_built_in(controller: Controller) -> bool:
    about = f"{DEFAULT_DESCRIPTION}. A download that is stopped carries on the next time."
    agreed = await confirm("The built-in model", about, "Download and use it", safe=True)
    return agreed and await switch(controller, SMART, Deployment(model=BUILT_IN))


async def _take_ollama(controller: Controller) -> bool:
    address = ollama_address()
    while not (found := await _look(controller, address)):
        if not (typed := await TextDialog("Ollama", _NO_OLLAMA, address).ask()):
            return False
        address = whole_address(typed)
    model = await _pick(found)
    return model is not None and await switch(controller, SMART, model)


async def _take_server(controller: Controller) -> bool:
    address = ""
    while typed := await TextDialog("A server of your own", _SERVER, address).ask():
        address, key = whole_address(typed), ""
        while not (found := await _look(controller, address, key)):
            if not (key := await _ask_if_it_needs_a_key(address, key)):
                break
        if found and (model := await _pick(found)):
            save = not key or await keep_key(controller, key_variable_for(address), key)
            return await switch(controller, SMART, model, save=save)
    return False


async def _ask_if_it_needs_a_key(address: str, tried: str) -> str:
    about = (
        f"✗ {address} lists no model{' with that key' if tried else ''}.\n\n"
        "If the server needs a key, paste it. Otherwise press Esc, and check that it runs at that address."
    )
    return await TextDialog("A server of your own", about, secret=True).ask() or ""


async def _look(controller: Controller, address: str, key: str = "") -> list[Deployment]:
    found: list[Deployment] = []

    async def look(_: object) -> None:
        found.extend(await controller.session.model_setup.served_at(address, key))

    await WaitDialog("Looking for models").during(look)
    return found


async def _pick(found: list[Deployment]) -> Deployment | None:
    choices = [Choice(one, one.model.partition("/")[2]) for one in found]
    return await Picker("Which model?", choices, filter="Type to filter").ask()
