"""The approval dialog: exactly what a step wants to do, and the ways to answer."""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

from rich.cells import cell_len
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Static

from dagtui import events as ev
from dagtui.commands import Approve
from dagtui.redaction import redact
from dagtui.settings.schema import Permissions
from dagtui.text import displayable
from dagtui.ui.actions import APPROVING
from dagtui.ui.appearance.diff import render_diff
from dagtui.ui.dialogs.dialog import Choice, Picker
from dagtui.ui.widgets.field import Field

# An answer to the question itself, or the mode that the user chose so as not to be asked again.
Answer = Approve | Permissions

_NOTE_WIDTH = 35  # This much fits beside the longest label, at 80 columns.
_LASTING = {
    ev.Choice.RUN: "Allow for this run",
    ev.Choice.CONVERSATION: "Allow for this conversation",
    ev.Choice.ALWAYS: "Always allow here",
}
_SANDBOX = Choice[Answer](
    Permissions.SANDBOX, "Run commands in a sandbox", "and edit files, unasked from now on"
)
_KEYS = {
    choice: replace(action.binding(), action=f"answer({choice.value!r})")
    for choice, action in zip(
        (ev.Choice.ONCE, *_LASTING, Permissions.SANDBOX, ev.Choice.SAMPLE, ev.Choice.REFUSE),
        APPROVING,
        strict=True,
    )
}


def _kind(answer: Answer) -> ev.Choice | Permissions:
    return answer.choice if isinstance(answer, Approve) else answer


def _visible(text: str) -> str:
    """Spell out the characters that a screen would hide: what is approved must be what is shown."""
    return "".join(
        c if c.isprintable() or c in "\n\t" else c.encode("unicode_escape").decode() for c in redact(text)
    )


class ApprovalDialog(Picker[Answer]):
    HINTS = (("⏎", "choose"), ("pgup pgdn", "scroll"), ("esc", "later"))
    BINDINGS: ClassVar[list[BindingType]] = [*_KEYS.values()]

    def __init__(self, asked: ev.ApprovalAsked, step: str, waiting: int) -> None:
        rules = ", ".join(asked.rules)
        lasting = _LASTING if rules else {}
        # Rules that would be cut off in their row go above the list, so that the user sees all they allow.
        self._rules_above = cell_len(rules) > _NOTE_WIDTH or not rules.isprintable()
        rules = "all that the rules above cover" if self._rules_above else rules
        sample = Choice[Answer](
            Approve(asked.id, ev.Choice.SAMPLE),
            f"Try {asked.sample} first",
            "and see what the rest will cost",
        )
        choices: list[Choice[Answer]] = [
            Choice(Approve(asked.id, ev.Choice.ONCE), "Allow once"),
            *(Choice[Answer](Approve(asked.id, choice), label, rules) for choice, label in lasting.items()),
            *([_SANDBOX] if asked.offers_sandbox else []),
            *([sample] if asked.sample else []),
            Choice(Approve(asked.id, ev.Choice.REFUSE), "Refuse", "and say why, if you like"),
        ]
        super().__init__("Approval" if waiting == 1 else f"Approval · 1 of {waiting}", choices)
        self.asked, self._step = asked, step
        self._reason = Field(placeholder="Tell the step why, or what to do instead. Enter refuses.")

    def compose_box(self) -> ComposeResult:
        asked = self.asked
        with VerticalScroll(id="body", can_focus=False):
            yield Static(Content.assemble((self._step, "bold"), f" wants to {displayable(asked.action)}:"))
            yield Static(Content(_visible(asked.target)), classes="exact")
            if asked.why:
                yield Static(Content.styled(displayable(asked.why), "$text-warning"))
            if self._rules_above:
                rules = _visible(", ".join(asked.rules))
                yield Static(Content.assemble(("Rules: ", "$text-muted"), rules), id="rules")
            if asked.diff:
                yield Static(render_diff(_visible(asked.diff)), classes="exact")
        yield self.options
        yield self._reason

    def rows(self, choices: Sequence[Choice[Answer]]) -> list[Content]:
        keys = (
            Content.styled(f"{self.app.key_label(_KEYS[_kind(choice.value)])}  ", "bold $text-primary")
            for choice in choices
        )
        return [key + row for key, row in zip(keys, super().rows(choices), strict=True)]

    def action_answer(self, wanted: str) -> None:
        for index, choice in enumerate(self.choices):
            if _kind(choice.value) == wanted:
                self.options.highlighted = index
                self.action_accept()

    def action_accept(self) -> None:
        choice = self.highlighted
        if choice is None or _kind(choice.value) is not ev.Choice.REFUSE:
            super().action_accept()
        elif self._reason.display:
            self.finish(Approve(self.asked.id, ev.Choice.REFUSE, self._reason.value.strip()))
        else:
            self._reason.display = True
            self.set_focus(self._reason)
