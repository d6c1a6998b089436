"""The theme and ASCII mode: switched at once, and remembered."""

import asyncio

from dagtui.errors import UsageError
from dagtui.session.settings_sources import save_choice
from dagtui.ui.dialogs.dialog import Choice, Picker
from dagtui.ui.run_screen import RunScreen


async def theme(screen: RunScreen, name: str = "") -> None:
    app, before = screen.app, screen.app.theme

    def wear(theme_name: str) -> None:
        app.theme = theme_name

    if name:
        chosen = next((known for known in (name, f"dagtui-{name.lower()}") if known in app.themes), None)
        if chosen is None:
            raise UsageError(f"There is no theme {name}.", f"There are: {', '.join(app.themes)}.")
    else:
        choices = [Choice(known, known, "dark" if one.dark else "light") for known, one in app.themes.items()]
        chosen = await Picker("Theme", choices, current=before, preview=wear).ask()
    wear(chosen or before)
    if chosen:
        await asyncio.to_thread(save_choice, app.folders, "ui.theme", chosen)


async def ascii_mode(screen: RunScreen) -> None:
    app = screen.app
    app.ascii = not app.ascii
    screen.plan.set_ascii(app.ascii)
    screen.paint()
    for widget in screen.query("*"):
        widget.refresh()
    await asyncio.to_thread(save_choice, app.folders, "ui.ascii", app.ascii)
