"""A step that an agent carries out. This sets up the agent loop with the step's model, tools and briefing."""

from collections.abc import Callable
from contextlib import aclosing
from pathlib import Path

from dagtui.engine.agent.compaction import OPENING, ContextWindow
from dagtui.engine.agent.loop import Agent, AgentStopped, close_open_calls
from dagtui.engine.context.evidence import PATHS_LISTED
from dagtui.engine.context.results import Reader
from dagtui.engine.context.sections import answered
from dagtui.engine.prompts import paragraphs, prompt
from dagtui.engine.prompts.profiles import PROFILES, Profile
from dagtui.engine.steps.agent_model import AgentModel, size_of
from dagtui.engine.steps.agent_tools import AgentTools, offered_tools
from dagtui.engine.steps.attempt import Attempt, StepFailed
from dagtui.engine.steps.briefing import brief
from dagtui.engine.steps.isolation import copy_for
from dagtui.engine.steps.landing import Landing, conflict_prompt
from dagtui.engine.steps.named_files import read_named_files
from dagtui.engine.steps.result_schema import ResultSchema
from dagtui.engine.steps.reviews import REVIEWS
from dagtui.engine.steps.step_check import StepCheck
from dagtui.engine.steps.supervisor import StepSupervisor
from dagtui.engine.steps.tools import own_tools
from dagtui.events import ChangesRecorded, MessageAdded, MessagesReplaced, StepStarted
from dagtui.messages import Message
from dagtui.models.tokens import estimate_message
from dagtui.settings.schema import FAST, SMART
from dagtui.state import StepState
from dagtui.state.changes import ChangeEvent, list_paths, summarise
from dagtui.tools.protocol import Isolated, StepScope, ToolSpec


def role_of(attempt: Attempt) -> str:
    """The user's choice for the step comes first, then the team member's model, then the plan's hint."""
    hint = attempt.step.spec.model_hint or ""
    roles = {role.lower(): role for role in (FAST, *attempt.scope.settings.models)}
    return attempt.step.chosen_model or attempt.member.model or roles.get(hint.lower(), SMART)


async def skill_folders(attempt: Attempt, profile: Profile) -> tuple[Path, ...]:
    skills = await attempt.scope.survey.skills() if "skills" in profile.step_system else []
    return tuple(skill.path.parent for skill in skills)


class AgentStep:
    """`give_way` lets the agents behind this one start first, which it does before a long preparation."""

    def __init__(self, attempt: Attempt, give_way: Callable[[], None]) -> None:
        self._attempt, self._give_way = attempt, give_way
        self._role = role_of(attempt)
        self._stored = tuple(attempt.step.progress.messages)

    async def prepare(self) -> StepStarted:
        attempt, calls = self._attempt, self._attempt.scope.calls
        attempt.scope.tools.start_servers()  # They start while the model's transport loads.
        self._model, budget = await calls.describe(self._role), await calls.budget(self._role)
        self._profile = profile = PROFILES[self._model.profile]
        self._own_tools = own_tools(attempt, profile)
        self._specs = await offered_tools(attempt, profile, self._own_tools, budget)
        self._budget = budget - size_of(self._specs)
        self._follow_ups_heard = len(attempt.scope.state.follow_ups)
        self._copy = await copy_for(attempt)
        self._opening = self._stored[:OPENING] or await self._brief(self._budget)
        given = paragraphs(*(message.text for message in self._opening))
        return StepStarted(
            *attempt.address,
            self._model.name,
            attempt.assignee,
            given,
            continued=bool(self._stored),
            isolated=bool(self._copy),
        )

    async def work(self) -> str:
        attempt, context = self._attempt, ContextWindow(self._stored, self)
        if self._stored and _was_cut_off_after_landing(attempt.step):
            return self._stored[-1].text.strip()
        agent_model = AgentModel(attempt, self._role, self._specs, self._budget, self._brief, self._offered)
        model = ResultSchema(attempt, agent_model)
        room = self._budget - sum(map(estimate_message, self._opening))
        dispatcher = attempt.scope.tools.for_step(
            await self._scope(room), self._own_tools, attempt.member.tools
        )
        async with aclosing(dispatcher):
            tools = AgentTools(attempt, self._profile, dispatcher, self._specs, room)
            copy = dispatcher.workspace if self._copy and isinstance(dispatcher.workspace, Isolated) else None
            held = await self._restore(copy) if copy else ""
            if self._stored:
                self._continue(context)
            else:
                await self._begin(context, tools, room)
            if held:
                context.add(Message.of("user", held))
            check = StepCheck(attempt, dispatcher)
            reviews = [
                *(REVIEWS[name](attempt) for name in self._profile.reviews),
                model,
                Landing(attempt, copy, check, lambda: supervisor.has_messages()) if copy else check,
            ]
            supervisor: StepSupervisor = StepSupervisor(attempt, reviews, self._follow_ups_heard)
            agent = Agent(context, model, tools, supervisor)
            try:
                return await agent.work(attempt.scope.settings.run.max_turns, attempt.step.progress.turns)
            except AgentStopped as stopped:
                raise StepFailed(str(stopped), stopped.report) from None

    def added(self, message: Message) -> None:
        self._attempt.timeout.note_progress()
        self._attempt.emit(MessageAdded(*self._attempt.address, message))

    def replaced(self, messages: tuple[Message, ...]) -> None:
        self._attempt.timeout.note_progress()
        self._attempt.emit(MessagesReplaced(*self._attempt.address, messages))

    async def _offered(self) -> tuple[ToolSpec, ...]:
        return await offered_tools(
            self._attempt, self._profile, self._own_tools, self._budget + size_of(self._specs)
        )

    async def _brief(self, tokens: int) -> tuple[Message, Message]:
        attempt, step = self._attempt, self._attempt.step
        task = paragraphs(step.spec.task, step.item or "", f"Goal: {attempt.scope.request}")
        reader = Reader(attempt.round.number, step, self._role, task, self._give_way)
        return await brief(attempt, reader, self._profile, self._specs, tokens, isolated=bool(self._copy))

    async def _scope(self, room: int) -> StepScope:
        attempt = self._attempt
        scope = StepScope(
            *attempt.address,
            attempt.timeout.paused,
            # At about three bytes to a token, one result takes under half of the room for the work.
            result_bytes=max(600, room * 5 // 4),
            unconfined=attempt.step.spec.unconfined,
            profile=self._profile.name,
            copy=self._copy,
            sees_images=self._model.sees_images,
            readable=await skill_folders(attempt, self._profile),
        )
        if attempt.trace:
            attempt.trace.view = scope
        return scope

    async def _restore(self, copy: Isolated) -> str:
        """Take up the changes that an earlier attempt left held, and give what the model must be told."""
        held, conflicts = self._attempt.step.unlanded, await copy.restore()
        notes = []
        if held and not self._stored:  # An agent that goes on from its messages knows of its changes.
            notes.append(prompt("step_held", paths=list_paths(held.paths, held.files, PATHS_LISTED)))
        if conflicts:
            notes.append(conflict_prompt(conflicts))
        return paragraphs(*notes)

    async def _begin(self, context: ContextWindow, tools: AgentTools, room: int) -> None:
        for message in self._opening:
            context.add(message)
        if self._profile.reads_named_files:
            for message in await read_named_files(self._attempt, tools, room // 3):
                context.add(message)

    def _continue(self, context: ContextWindow) -> None:
        """Tell the model what it cannot know of the time since its last turn."""
        step = self._attempt.step
        close_open_calls(context, step.progress.calls_begun)
        undone = summarise(_left_undone(step)).names(PATHS_LISTED)
        notes = [undone and prompt("resumed_undone", paths=undone), *self._unheard_answers(context)]
        finished = context.messages[-1].role == "assistant"
        if not finished and any(
            use.arguments.get("background") for each in step.earlier for use in each.tool_uses
        ):
            notes.append(prompt("resumed_background"))
        if note := paragraphs(*notes):
            context.add(Message.of("user", note))

    def _unheard_answers(self, context: ContextWindow) -> list[str]:
        """Give what the user answered to a question of this step, if the step was cut off before it heard."""
        attempts, answers = self._attempt.step.earlier, dict(self._attempt.scope.state.answers)
        cut_off = (use for each in attempts for use in each.tool_uses if not use.done)
        questions = (use.target.strip() for use in cut_off if use.tool == "ask_user")
        notes = dict.fromkeys(answered(asked, answers[asked]) for asked in questions if asked in answers)
        return [note for note in notes if not any(note in message.text for message in context.messages)]


def _was_cut_off_after_landing(step: StepState) -> bool:
    """Such a step has only to complete. One whose unfinished work the user landed has to go on."""
    before, last = step.earlier[-1], step.progress.messages[-1]
    has_result = last.role == "assistant" and not last.tool_calls
    has_passed = not step.spec.check or any(check.passed for check in before.checks[-1:])
    return bool(before.landed and not before.undone) and has_result and has_passed


def _left_undone(step: StepState) -> list[ChangeEvent]:
    """Give the changes that the user undid, but for those to files that the step has changed again since."""
    last = {each.path: each.seq for each in step.all_changes() if not isinstance(each, ChangesRecorded)}
    undone = (change for attempt in step.earlier for change in attempt.undone)
    return [each for each in undone if isinstance(each, ChangesRecorded) or each.seq > last.get(each.path, 0)]
