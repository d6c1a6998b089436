"""The parts that prompts are made of. A profile names those that each prompt has, and their order."""

import platform
from collections.abc import Awaitable, Callable, Mapping, Sequence
from datetime import date

from msgspec import Struct

from dagtui.engine.prompts import paragraphs, prompt, section
from dagtui.engine.prompts.truncation import (
    SMALLEST_ENTRY,
    TRUNCATED,
    cut,
    even_share,
    fitted,
    without_middle,
)
from dagtui.engine.scope import RunScope
from dagtui.engine.shaping import schema_prompt
from dagtui.engine.surroundings.instructions import Instructions
from dagtui.events import Attachment
from dagtui.messages import Image
from dagtui.models.tokens import estimate
from dagtui.workspace.paths import display_name

TREE_TOKENS = 3000


class Section(Struct, frozen=True):
    """`write` gives the text within a number of tokens. It may take a `share` of the room that is left.

    Sections with smaller shares are written first, so that what they leave goes to the larger ones. A section
    with no share is never shortened.
    """

    write: Callable[[int], Awaitable[str]]
    share: float = 0.0


async def compose(names: Sequence[str], sections: Mapping[str, Section], tokens: int) -> str:
    written = {}
    for name in sorted(names, key=lambda name: sections[name].share):
        written[name] = await sections[name].write(max(0, int(tokens * sections[name].share)))
        tokens -= estimate(written[name])
    return paragraphs(*(written[name] for name in names))


def fixed(text: str) -> Section:
    async def write(tokens: int) -> str:
        return text

    return Section(write)


def shortened(write: Callable[[int], str], share: float) -> Section:
    async def written(tokens: int) -> str:
        return write(tokens)

    return Section(written, share)


def shared_by_run(scope: RunScope) -> dict[str, Section]:
    """Give the sections that any call of the run may use."""
    survey, today = scope.survey, date.fromtimestamp(scope.journal.clock())

    async def date_and_files(tokens: int) -> str:
        return f"Today is {today}. " + cut(f"Files in the folder: {await survey.top_level()}", tokens)

    async def environment(tokens: int) -> str:
        system = platform.system().replace("Darwin", "macOS")
        where = f"Today is {today}. The system is {system}, and the folder is {survey.workspace}."
        git = await survey.git_status()
        return cut(
            f"{where}\n{f'Before this round, git was {git}' if git else 'It is no git repository.'}", tokens
        )

    async def sandbox(tokens: int) -> str:
        return await scope.tools.sandbox_notice()

    async def copies(tokens: int) -> str:
        mode, side_by_side = scope.isolation(as_written=False), scope.settings.run.max_concurrency > 1
        if mode == "copies":
            return prompt("full/plan_always_copies")
        in_use = mode == "auto" and side_by_side and await scope.tools.can_isolate()
        return prompt("full/plan_copies") if in_use else ""

    async def tree(tokens: int) -> str:
        heading = "Files, by folder (a folder with no line of its own is not shown here)"
        return section(heading, await survey.tree(min(tokens, TREE_TOKENS)))

    async def own_instructions(tokens: int) -> str:
        found = await survey.own_instructions()
        return instructions_within(scope, [("AGENTS.md:", found.text)] if found else [], tokens)

    async def instructions(tokens: int) -> str:
        return instructions_within(
            scope, [headed(scope, each) for each in await survey.instructions()], tokens
        )

    async def skills(tokens: int) -> str:
        heading = "Skills. When one fits the task, its SKILL.md is to be read first and followed"
        lines = (
            f"- {s.name}: {s.description} ({display_name(s.path, survey.workspace)})"
            for s in await survey.skills()
        )
        return section(heading, cut("\n".join(lines), tokens))

    return {
        "goal": fixed(goal(scope)),
        "sandbox": Section(sandbox),
        "copies": Section(copies),
        "date_and_files": Section(date_and_files, 1 / 8),
        "environment": Section(environment, 1 / 8),
        "skills": Section(skills, 1 / 8),
        "tree": Section(tree, 1 / 8),
        "own_instructions": Section(own_instructions, 1 / 6),
        "instructions": Section(instructions, 1 / 6),
        "attachments": shortened(lambda tokens: attachments(scope, tokens), 1 / 3),
        "conversation": Section(scope.conversation.so_far, 1 / 2),
    }


def goal(scope: RunScope) -> str:
    """Give the goal, its follow-ups, the user's answers to steps' questions, their checks and schema."""
    answers = (answered(asked, answer) for asked, answer in scope.state.answers)
    checks = [f"- {check}" for check in scope.users_checks]
    checked = "\n".join([prompt("run_checks"), *checks]) if checks else ""
    schema = scope.state.start.schema
    shape = schema_prompt("run_schema", schema) if schema else ""
    return paragraphs(f"Goal: {scope.request}", *answers, checked, shape)


def answered(question: str, answer: str) -> str:
    return f"[Asked]: {question}\n[User answer]: {answer}"


def attachments(scope: RunScope, tokens: int, *, for_step: bool = False) -> str:
    """Give the attached files. A long one keeps both of its ends, since a log's news is at its tail.

    Only a step can read the rest, and only what a step misses is worth a warning.
    """
    files = scope.attached_files
    headings = [f"Attached file {file.path}:" for file in files]
    share = even_share([estimate(f.content) for f in files], tokens - sum(estimate(h) + 4 for h in headings))

    def ends_of(file: Attachment) -> str:
        def note(start: int, count: int) -> str:
            call = f"read_result with step={file.path} and offset={start}" if file.piped else "read_file"
            how = f": call {call}" if for_step else ""
            return f"{TRUNCATED}\n[{count:,} characters are left out here{how}]"

        return without_middle(file.content, max(share, SMALLEST_ENTRY), note)

    text = fitted(list(zip(headings, map(ends_of, files), strict=True)), tokens)
    for file in files if for_step else ():
        if file.cut or file.content.rstrip() not in text:
            message = f"The attachment {file.path} is too long to give whole. Agents are told how to read on."
            scope.journal.warn_once("ATTACHMENT_CUT", message)
    return text


def attached_images(scope: RunScope) -> list[Image]:
    return [file.image for file in scope.attached_files if file.image]


def headed(scope: RunScope, instructions: Instructions) -> tuple[str, str]:
    name = display_name(instructions.path, scope.survey.workspace)
    return f"The user's instructions in {name}:", instructions.text


def instructions_within(scope: RunScope, entries: Sequence[tuple[str, str]], tokens: int) -> str:
    text = fitted(entries, tokens)
    if any(body not in text or body.endswith(TRUNCATED) for _, body in entries):
        message = "The instructions in AGENTS.md are too long for the model's context window, and were cut."
        scope.journal.warn_once("INSTRUCTIONS_CUT", message)
    return text
