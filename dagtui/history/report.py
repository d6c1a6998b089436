"""A run as a Markdown report. The answer stays Markdown, and all other text is escaped."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime

from markdown_it import MarkdownIt

from dagtui import figures
from dagtui.drawing.tool_calls import call_subject
from dagtui.events import StepStatus, Usage
from dagtui.state import Question, RoundState, RunState, StepState
from dagtui.state.changes import list_paths, summarise
from dagtui.text import fenced, more_backticks_than, one_line, printable

# An underscore between two letters is not markup, and file names are full of them.
_MARKUP = re.compile(r"[\\`*\[\]<>#|&~$]|(?<![^\W_])_|_(?![^\W_])")


def to_markdown(run: RunState) -> str:
    return "\n\n".join(_blocks(run)) + "\n"


def _blocks(run: RunState) -> Iterator[str]:
    title = one_line(run.goal)
    started = datetime.fromtimestamp(run.start.time, UTC)
    yield f"# {_inline(title)}"
    yield (
        f"Run {_inline(run.id)} · **{run.status.replace('_', ' ')}** · {started:%Y-%m-%d %H:%M} UTC"
        f" · {figures.duration(run.elapsed(run.time))} · {_tokens_and_cost(run.usage)}"
    )
    if title != run.goal.strip():
        yield from ("## Goal", _code_block(run.goal))
    if run.follow_ups:
        yield from ("## Follow-ups", *(_code_block(follow_up.text) for follow_up in run.follow_ups))
    if run.error:
        yield from ("## Error", _code_block(run.error))
    if run.answer:
        yield from ("## Answer", _safe_markdown(printable(run.answer).strip("\n")))
    for round_ in run.planned_rounds:
        yield from _round(round_)
    yield from _bullet_section("Files changed", _files(run))
    yield from _bullet_section("Sources", _sources(run))
    yield from _bullet_section("Warnings", [f"{_code(w.code)} {_inline(w.message)}" for w in run.warnings])
    by_role = [
        f"Role {_inline(role)}: {_tokens_and_cost(usage)}" for role, usage in run.usage_by_role.items()
    ]
    by_agent = [
        f"Agent {_inline(agent)}: {_tokens_and_cost(usage)}" for agent, usage in run.usage_by_agent.items()
    ]
    yield from _bullet_section("Usage", by_role + by_agent)


def _round(round_: RoundState) -> Iterator[str]:
    if round_.steps:
        yield f"## Round {round_.number}"
    if kept := [_code(step.id) for step in round_.steps.values() if step.spec.kept]:
        yield f"Kept from the round before: {', '.join(kept)}."
    for step in round_.steps.values():
        for each in () if step.spec.kept else (step, *step.children):
            yield from _step(each)
    if analysis := round_.analysis:
        verdict = "Achieved" if analysis.achieved else "Not achieved"
        yield "### Analysis"
        yield f"**{verdict}**, with confidence {analysis.confidence:.2f}. {_inline(analysis.reasoning)}"
        if analysis.next:
            yield f"Next: {_inline(analysis.next)}"


def _step(step: StepState) -> Iterator[str]:
    spec = step.spec
    yield f"{'####' if step.parent else '###'} {_code(step.id)} {_inline(spec.label)}"
    facts = [
        f"**{step.status}**",
        step.started is not None and step.ended is not None and figures.duration(step.worked(step.ended)),
        step.assignee and f"by {_inline(step.assignee)}",
        step.model and _inline(step.model),
        step.usage.tokens > 0 and _tokens_and_cost(step.usage),
        bool(spec.dependencies) and f"after {', '.join(map(_code, spec.dependencies))}",
        spec.unconfined and "unconfined",
        step.isolated and "in a private copy",
        spec.added_by and not step.parent and f"added by {_code(spec.added_by)}",
        bool(step.earlier) and ("resumed" if step.continued else f"attempt {step.attempt_number}"),
    ]
    yield " · ".join(fact for fact in facts if fact)
    if not step.parent:
        yield f"Task: {_inline(spec.task)}" if spec.run is None else _code_block(spec.run, "sh")
    if spec.run is None and (ran := [use for use in step.tool_uses if use.exit_code is not None]):
        yield "\n".join(
            f"- Ran {_code(call_subject(step, use))}, which exited with {use.exit_code}" for use in ran
        )
    for entry in (entry for attempt in (*step.earlier, step) for entry in attempt.log):
        if isinstance(entry, Question):
            yield _question(entry)
    if step.result and not step.children:
        if spec.run is None and step.status is not StepStatus.COMPLETED:
            yield "Its last report:"
        yield _code_block(step.result)
    if step.error:
        yield f"Reason: {_inline(step.error)}"
    if held := step.held:
        yield f"Held, and not landed: {_inline(list_paths(held.paths, held.files, 100))}"


def _question(question: Question) -> str:
    asked = question.asked
    options = [f"- Options: {' / '.join(map(_inline, asked.options))}"] if asked.options else []
    answer = "none was given" if question.answer is None else _inline(question.answer) or "left to the agent"
    return "\n".join([f"- Asked: {_inline(asked.question)}", *options, f"- Answer: {answer}"])


def _files(run: RunState) -> list[str]:
    summary = summarise(run.standing())
    listed = [
        f"{_code(path)} {each.note or f'+{each.added} −{each.removed}'}"
        for path, each in summary.paths.items()
    ]
    if others := summary.count - len(listed):
        listed.append(f"and {figures.counted(others, 'other')}, which `dagtui diff` shows")
    return listed


def _sources(run: RunState) -> list[str]:
    uses = (use for round_ in run.rounds for step in round_.all_steps() for use in step.tool_uses)
    return [
        f"<{source}>" if re.fullmatch(r"https?://[^\s<>]+", source) else _code(source)
        for source in dict.fromkeys(printable(source) for use in uses for source in use.sources)
    ]


def _bullet_section(heading: str, items: list[str]) -> list[str]:
    return [f"## {heading}", "\n".join(f"- {item}" for item in items)] if items else []


def _tokens_and_cost(usage: Usage) -> str:
    return f"{figures.tokens(usage.tokens)}, {figures.cost(usage.cost)}"


def _inline(text: str) -> str:
    """Escape text for any place in a line but its start."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(printable(text).split()))


def _code(text: str) -> str:
    text = " ".join(printable(text).split()) or "?"
    ticks = more_backticks_than(text)
    return f"`{text}`" if ticks == "`" else f"{ticks} {text} {ticks}"


def _code_block(text: str, language: str = "text") -> str:
    return fenced(printable(text).strip("\n"), language)


def _safe_markdown(markdown: str) -> str:
    """Put an answer in a code block if it has HTML, an image or an unclosed code block."""
    blocks = MarkdownIt().parse(f"{markdown}\n\n# next")
    kinds = {token.type for block in blocks for token in (block, *(block.children or ()))}
    harmless = blocks[-1].type == "heading_close" and not kinds & {"html_block", "html_inline", "image"}
    return markdown if harmless else _code_block(markdown, "markdown")
