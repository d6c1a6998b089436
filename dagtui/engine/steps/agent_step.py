"""A step that an agent carries out. This sets up the agent loop with the step's model, tools and briefing."""

from contextlib import aclosing

from dagtui.engine.agent.compaction import ContextWindow
from dagtui.engine.agent.loop import Agent, AgentStopped
from dagtui.engine.prompts import paragraphs
from dagtui.engine.steps.agent_model import AgentModel, size_of
from dagtui.engine.steps.agent_tools import AgentTools, offered_tools
from dagtui.engine.steps.attempt import Attempt, StepFailed
from dagtui.engine.steps.briefing import brief
from dagtui.engine.steps.inbox import StepInbox
from dagtui.events import MessageAdded, MessagesReplaced, StepStarted
from dagtui.messages import Message
from dagtui.models.tokens import estimate_message
from dagtui.settings.schema import FAST, SMART

MAX_TURNS = 50


def role_of(attempt: Attempt) -> str:
    """The user's choice for the step comes first, then the team member's model, then the plan's hint."""
    hint = attempt.step.spec.model_hint or ""
    roles = {role.lower(): role for role in (FAST, *attempt.scope.settings.models)}
    return attempt.step.chosen_model or attempt.member.model or roles.get(hint.lower(), SMART)


class AgentStep:
    def __init__(self, attempt: Attempt) -> None:
        self._attempt = attempt
        self._role = role_of(attempt)

    async def prepare(self) -> StepStarted:
        attempt, calls = self._attempt, self._attempt.scope.calls
        model, budget = await calls.describe(self._role), await calls.budget(self._role)
        self._specs = await offered_tools(attempt, budget)
        self._budget = budget - size_of(self._specs)
        self._inbox = StepInbox(attempt.scope.state, attempt.step)
        self._opening = await self._brief(self._budget)
        given = paragraphs(*(message.text for message in self._opening))
        return StepStarted(*attempt.address, model.name, attempt.assignee, given)

    async def work(self) -> str:
        context = ContextWindow((), self)
        for message in self._opening:
            context.add(message)
        model = AgentModel(self._attempt, self._role, self._specs, self._budget, self._brief)
        room = self._budget - sum(map(estimate_message, self._opening))
        try:
            async with aclosing(AgentTools(self._attempt, self._specs, room)) as tools:
                return await Agent(context, model, tools, self._inbox).work(MAX_TURNS)
        except AgentStopped as stopped:
            raise StepFailed(str(stopped)) from None

    def added(self, message: Message) -> None:
        self._attempt.emit(MessageAdded(*self._attempt.address, message))

    def replaced(self, messages: tuple[Message, ...]) -> None:
        self._attempt.emit(MessagesReplaced(*self._attempt.address, messages))

    async def _brief(self, tokens: int) -> tuple[Message, Message]:
        attempt, names = self._attempt, [spec.name for spec in self._specs]
        return brief(attempt.scope, attempt.round, attempt.step, attempt.member, names, tokens)
