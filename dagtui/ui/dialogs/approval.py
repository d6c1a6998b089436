"""The inbox's dialogs that one key answers: an approval, a large fan-out, and a plan's confirmation."""

from dataclasses import replace
from typing import ClassVar

from rich.cells import cell_len
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import Static

from dagtui import events as ev
from dagtui.commands import AnswerQuestion, Approve
from dagtui.plan.model import Step
from dagtui.redaction import redact
from dagtui.settings.schema import Permissions
from dagtui.text import displayable
from dagtui.ui.actions import APPROVING
from dagtui.ui.dialogs.dialog import Choice
from dagtui.ui.dialogs.inbox import InboxDialog, Outcome
from dagtui.ui.dialogs.rule_words import in_words
from dagtui.ui.widgets.diff_view import DiffView
from dagtui.ui.widgets.field import Field

_KEYS = {action.id: replace(action.binding(), action=f"answer({action.id!r})") for action in APPROVING}
_LASTING = {
    "allow_run": (ev.Choice.RUN, "Allow for this run"),
    "allow_conversation": (ev.Choice.CONVERSATION, "Allow for this conversation"),
    "allow_always": (ev.Choice.ALWAYS, "Always allow in this folder"),
}
# Text that is longer than this, in cells, goes in the body, where it can be scrolled.
_LONGEST_FIXED = 140


def _visible(text: str) -> str:
    """Spell out the characters that a screen would hide: what is approved must be what is shown."""
    return "".join(
        c if c.isprintable() or c in "\n\t" else c.encode("unicode_escape").decode() for c in redact(text)
    )


def _is_short(text: str) -> bool:
    return cell_len(text) <= _LONGEST_FIXED and "\n" not in text


class KeyedDialog(InboxDialog):
    """`choices` are by the names of their keys. The one named `first` is highlighted."""

    BODY_ROWS = 2
    BINDINGS: ClassVar[list[BindingType]] = [
        *_KEYS.values(),
        Binding("up", "move(-1)", priority=True),
        Binding("down", "move(1)", priority=True),
    ]

    def __init__(
        self,
        asked: ev.ApprovalAsked | ev.QuestionAsked,
        step: str,
        choices: dict[str, Choice[Outcome]],
        first: str,
    ) -> None:
        super().__init__(asked, step)
        self._choices, self._first = choices, first

    def key(self, name: str) -> Content:
        return Content.styled(self.app.key_label(_KEYS[name]), "bold $text-primary")

    def rows(self, width: int) -> list[Content]:
        column = max(cell_len(choice.label) for choice in self._choices.values()) + 3
        return [
            Content.assemble(self.key(name), f"  {choice.label:<{column}}", (choice.note, "$text-muted"))
            for name, choice in self._choices.items()
        ]

    def prepare(self) -> None:
        self.options.highlighted = list(self._choices).index(self._first)

    def action_answer(self, name: str) -> None:
        if name in self._choices and not self.is_too_soon():
            self.options.highlighted = list(self._choices).index(name)
            self.choose(name)

    def action_accept(self) -> None:
        self.action_answer(list(self._choices)[self.options.highlighted or 0])

    def choose(self, name: str) -> None:
        self.finish(self._choices[name].value)


class ApprovalDialog(KeyedDialog):
    """Exactly what a step wants to do. Of a change to a file, the changed lines are what shows first."""

    KIND = "Approval"
    asked: ev.ApprovalAsked

    def __init__(self, asked: ev.ApprovalAsked, step: str, first: str = "allow_once") -> None:
        choices: dict[str, Choice[Outcome]] = {
            "allow_once": Choice(Approve(asked.id, ev.Choice.ONCE), "Allow once")
        }
        for name, (choice, label) in _LASTING.items() if asked.rules else ():
            choices[name] = Choice(Approve(asked.id, choice), label)
        if asked.offers_sandbox:
            note = "stop asking, and confine each command"
            choices["use_sandbox"] = Choice(Permissions.SANDBOX, "Use the sandbox from now on", note)
        choices["refuse"] = Choice(Approve(asked.id, ev.Choice.REFUSE), "Refuse", "and say why, if you like")
        super().__init__(asked, step, choices, first)
        self._target = _visible(asked.target)
        self._allowed = [_visible(phrase) for phrase in in_words(asked.rules, asked.target)]
        self._sentence = ", and ".join(self._allowed)
        self._diff = DiffView(asked.target, _visible(asked.diff)) if asked.diff else None
        self._names_file = self._diff is not None and _is_short(self._target)
        self._reason = Field(placeholder="Tell the step why, or what to do instead. Enter refuses.")
        self._reason.display = False

    def heading(self) -> Content:
        wants = Content(f"wants to {displayable(self.asked.action)}")
        if not (self._diff and self._names_file):
            return wants + ":"
        signs = [line.sign for line in self._diff.lines]
        return Content.assemble(
            wants,
            (f" {self._target}", "bold $text-accent"),
            ("  new file" if self.asked.diff.startswith("--- /dev/null") else "", "$text-muted"),
            (f"  +{signs.count('+'):,}", "$text-success"),
            (f" −{signs.count('-'):,}", "$text-error"),
        )

    def compose_body(self) -> ComposeResult:
        if not self._names_file:
            yield Static(Content(self._target), classes="exact")
        if self.asked.why:
            yield Static(Content.styled(displayable(self.asked.why), "$text-warning"))
        if self._diff:
            yield self._diff
        if not _is_short(self._sentence):
            listed = "".join(f"\n• {phrase}" for phrase in self._allowed)
            yield Static(Content.assemble(("A lasting yes allows:", "$text-muted"), listed), id="rules")

    def compose_answers(self) -> ComposeResult:
        yield self.options
        if allowed := self._sentence:
            run, conversation, always = map(self.key, _LASTING)
            what = allowed if _is_short(allowed) else "all that is listed at the end of the text above"
            words = Content.assemble(run, ", ", conversation, " and ", always, f" allow {what}.")
            yield Static(words, id="lasting")
        yield self._reason

    def choose(self, name: str) -> None:
        if name != "refuse":
            super().choose(name)
        elif self._reason.display:
            self.finish(Approve(self.asked.id, ev.Choice.REFUSE, self._reason.value.strip()))
        else:
            self._reason.display = True
            self.query("#lasting").set(display=False)
            self.set_focus(self._reason)
            self.divide_height()


class FanOutDialog(KeyedDialog):
    KIND = "Large fan-out"
    asked: ev.ApprovalAsked

    def __init__(self, asked: ev.ApprovalAsked, step: str, first: str = "allow_once") -> None:
        sample = f"Try {asked.sample} first", "and see what the rest will cost"
        choices: dict[str, Choice[Outcome]] = {
            "allow_once": Choice(Approve(asked.id, ev.Choice.ONCE), f"Run all {asked.target}"),
            "try_sample": Choice(Approve(asked.id, ev.Choice.SAMPLE), *sample),
            "refuse": Choice(Approve(asked.id, ev.Choice.REFUSE), "Run none", "the step fails"),
        }
        super().__init__(asked, step, choices, first)

    def heading(self) -> Content:
        return Content.assemble("wants to run once for each of ", (self.asked.target, "bold"), ":")

    def compose_body(self) -> ComposeResult:
        yield Static(Content(displayable(self.asked.why)), classes="exact")


class ConfirmDialog(KeyedDialog):
    """A plan asks before what cannot be taken back, so a stray Enter says no."""

    KIND = "Confirmation"
    asked: ev.QuestionAsked

    def __init__(self, asked: ev.QuestionAsked, step: Step, first: str = "refuse") -> None:
        yes, no = asked.options
        choices: dict[str, Choice[Outcome]] = {
            "allow_once": Choice(AnswerQuestion(asked.id, yes), yes, "start the step"),
            "refuse": Choice(AnswerQuestion(asked.id, no), no, "skip it for now; a resume asks again"),
        }
        super().__init__(asked, step.label, choices, first)
        self._work = f"$ {step.run}" if step.run else step.task

    def heading(self) -> Content:
        return Content("asks before it starts:")

    def compose_body(self) -> ComposeResult:
        yield Static(Content.styled(displayable(self.asked.question), "bold"))
        yield Static(Content(_visible(self._work.strip())), classes="exact", id="work")
