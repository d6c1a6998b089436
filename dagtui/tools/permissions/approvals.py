"""A run's permissions, and the queue in which its steps wait for the user's approval."""

import asyncio
import itertools
import shlex
from collections.abc import Callable, Sequence

from msgspec import Struct

from dagtui.commands import Approve
from dagtui.errors import DagtuiError
from dagtui.events import ApprovalAnswered, ApprovalAsked, Choice, Listener, Warned
from dagtui.settings.schema import Permissions, ToolSettings
from dagtui.text import one_line
from dagtui.threads import to_the_end
from dagtui.tools.permissions.guards import Guard
from dagtui.tools.permissions.policy import Access, Permission, PermissionRequest, Policy, Verdict
from dagtui.tools.scope import StepScope


class _Question(Struct, frozen=True):
    asked: ApprovalAsked
    permissions: tuple[Permission, ...]
    answer: asyncio.Future[Approve]


class Approvals:
    """`always` holds the rules that were answered "always". All runs share it, and `save` stores them.

    `for_conversation` holds those that were allowed for the conversation, whose runs share it.
    """

    def __init__(
        self,
        settings: ToolSettings,
        emit: Listener,
        *,
        interactive: bool,
        always: list[str],
        save: Callable[[Sequence[str]], None],
        for_conversation: list[str] | None = None,
    ) -> None:
        self.settings = settings
        self._emit = emit
        self.interactive = interactive
        self._always = always
        self._save = save
        self._for_conversation = [] if for_conversation is None else for_conversation
        self._for_run: list[str] = []
        self._waiting: dict[str, _Question] = {}
        self._numbers = itertools.count(1)
        self._warned: set[str] = set()

    @property
    def policy(self) -> Policy:
        allow = (*self.settings.allow, *self._always, *self._for_conversation, *self._for_run)
        return Policy(self.settings.permissions, allow, self.settings.deny)

    def require_not_forbidden(self, permissions: Sequence[Permission]) -> None:
        """Raise if a deny rule or read-only mode forbids any of these."""
        policy = self.policy
        for permission in permissions:
            if rule := policy.denial(permission):
                raise DagtuiError(f"Denied by the rule {rule}.", "Do not look for a way around it.")
            if policy.judge(permission) is Verdict.NO:
                raise DagtuiError(
                    "Not allowed: permissions are read-only.",
                    f"The user can allow it with --permissions {_mode_for([permission])}.",
                )

    def unmet(self, permissions: Sequence[Permission]) -> list[Permission]:
        """Give the permissions that the user must be asked for. Raise if any is forbidden."""
        self.require_not_forbidden(permissions)
        policy = self.policy
        return [permission for permission in permissions if policy.judge(permission) is Verdict.ASK]

    async def authorize(self, scope: StepScope, request: PermissionRequest) -> None:
        """Return when the request may go ahead, or raise why it may not."""
        if not (unmet := self.unmet(request.permissions)):
            return
        if not self.interactive:
            raise self._nobody_to_ask(request, unmet)
        answer = await self._ask(scope, request, unmet)
        self.require_not_forbidden(request.permissions)  # The user may have changed the mode meanwhile.
        if answer.choice is Choice.REFUSE:
            reason = f"Their reason: {answer.reason}" if answer.reason else "Do not try it again."
            raise DagtuiError("The user refused this.", reason)

    async def confirm(self, scope: StepScope, request: PermissionRequest) -> Choice:
        return (await self._ask(scope, request, [])).choice if self.interactive else Choice.ONCE

    def answer(self, approve: Approve) -> None:
        if (question := self._waiting.get(approve.id)) is None:
            raise DagtuiError("That question is no longer waiting.")
        if approve.choice is Choice.SAMPLE and not question.asked.sample:
            raise DagtuiError("That question offers no sample.")
        if approve.choice is Choice.RUN:
            self._for_run += question.asked.rules
        elif approve.choice is Choice.CONVERSATION:
            self._for_conversation += question.asked.rules
        elif approve.choice is Choice.ALWAYS:
            self._always += question.asked.rules
        self._settle(approve)
        self._settle_covered(Choice.RUN)

    def permit(self, settings: ToolSettings) -> None:
        self.settings = settings
        self._settle_covered(Choice.ONCE)

    async def _ask(self, scope: StepScope, request: PermissionRequest, unmet: list[Permission]) -> Approve:
        asked = ApprovalAsked(
            round=scope.round,
            step=scope.step,
            id=f"q{next(self._numbers)}",
            tool=request.tool,
            action=request.action,
            target=request.target,
            diff=request.diff,
            why=_why(request, unmet),
            rules=_rules(unmet),
            offers_sandbox=request.offers_sandbox,
            sample=request.sample,
        )
        question = _Question(asked, tuple(unmet), asyncio.get_running_loop().create_future())
        self._waiting[asked.id] = question
        try:
            with scope.waiting_for_user():
                self._emit(asked)
                answer = await asyncio.shield(question.answer)
        finally:
            self._settle(Approve(asked.id, Choice.REFUSE, "The step ended."), withdrawn=True)
        if answer.choice is Choice.ALWAYS and asked.rules:
            try:
                await to_the_end(lambda: self._save(asked.rules))
            except (DagtuiError, OSError) as error:
                message = f"That answer holds only until you quit, because it could not be saved: {error}"
                self._emit(Warned("RULE_NOT_SAVED", message))
        return answer

    def _settle(self, answer: Approve, *, withdrawn: bool = False) -> None:
        if question := self._waiting.pop(answer.id, None):
            question.answer.set_result(answer)
            asked = question.asked
            self._emit(
                ApprovalAnswered(asked.round, asked.step, asked.id, answer.choice, answer.reason, withdrawn)
            )

    def _settle_covered(self, yes: Choice) -> None:
        """Answer each waiting question that the present rules and mode now decide."""
        policy = self.policy
        for question in list(self._waiting.values()):
            verdicts = {policy.judge(permission) for permission in question.permissions}
            if Verdict.NO in verdicts:
                self._settle(Approve(question.asked.id, Choice.REFUSE, "The permissions changed."))
            elif verdicts == {Verdict.YES}:
                self._settle(Approve(question.asked.id, yes))

    def _nobody_to_ask(self, request: PermissionRequest, unmet: list[Permission]) -> DagtuiError:
        rules = _rules(unmet)
        flags = " ".join(f"--allow {shlex.quote(rule)}" for rule in rules)
        wider = Policy(_mode_for(unmet), deny=self.settings.deny)
        if all(wider.judge(permission) is Verdict.YES for permission in unmet):
            flags += f" or --permissions {wider.mode}"
        cause = f"Not allowed to {request.action}: {one_line(request.target, 120)}. {_why(request, unmet)}"
        cause = cause.rstrip()
        if not self._warned.issuperset(rules):
            self._warned.update(rules)
            self._emit(Warned("PERMISSION_NEEDED", f"{cause} Allow it with {flags}."))
        cure = f"Nobody is here to ask. The user can allow it with {flags}."
        if any(Guard.OUTSIDE in permission.guards for permission in unmet):
            cure += " A path in the workspace is relative: its top is `.`."
        return DagtuiError(cause, cure)


def _rules(permissions: Sequence[Permission]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(permission.rule for permission in permissions))


def _mode_for(permissions: Sequence[Permission]) -> Permissions:
    return (
        Permissions.AUTO
        if any(permission.access is Access.ACT for permission in permissions)
        else Permissions.EDIT
    )


def _why(request: PermissionRequest, permissions: Sequence[Permission]) -> str:
    """Explain to the user why these are asked about, where the mode alone would not ask."""
    reasons = [request.why] if request.why else []
    for permission in permissions:
        if guards := [guard.value for guard in Guard if guard in permission.guards]:
            reasons.append(f"{permission.subjects[0]} is {' and '.join(guards)}.")
    if any(permission.opaque for permission in permissions):
        reasons.append("What this does cannot be told before it runs.")
    return " ".join(dict.fromkeys(reasons))
