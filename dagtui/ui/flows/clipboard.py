"""Copying the latest answer, or one of its code blocks."""

from dagtui.ui.chat.markdown import Answer, code_blocks
from dagtui.ui.dialogs.dialog import Choice, Picker
from dagtui.ui.run_screen import RunScreen


def _latest(screen: RunScreen) -> str:
    return next((entry.text for entry in reversed(screen.chat.entries) if isinstance(entry, Answer)), "")


async def answer(screen: RunScreen) -> None:
    if text := _latest(screen):
        screen.copy(text)
    else:
        screen.app.notify("There is no answer to copy yet.")


async def code(screen: RunScreen) -> None:
    choices = [Choice(text, text, language) for language, text in code_blocks(_latest(screen))]
    if not choices:
        screen.app.notify("The latest answer has no code block.")
    elif text := choices[0].value if len(choices) == 1 else await Picker("Copy a code block", choices).ask():
        screen.copy(text)
