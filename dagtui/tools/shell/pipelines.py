"""Makes the stages of a pipeline report their failures. The shell itself gives only the last one's status.

`pipefail` would catch them, but would also change what `&&` and `if` do after `yes | head`, and could not
say which stage failed. So each stage but the last is wrapped in a subshell that writes its status to a file
descriptor. Such a stage runs in a subshell anyway, so the command behaves as it was written. Where that is
in doubt, nothing is wrapped.

Importing this loads tree-sitter, so do it off the event loop.
"""

import re
from collections.abc import Iterator
from itertools import islice

from tree_sitter import Node

from dagtui.tools.shell.bash_parser import syntax_tree, walk

_MOST_STAGES = 100
_SUBSTITUTIONS = ("command_substitution", "process_substitution")
# The grammar fails on `<<END 2>&1 |`, so that redirection is blanked out of the text that it is given.
_ERRORS_TO_PIPE = re.compile(r"(?<= )2>&1(?= *\|)")
# A command of one of these names shows that the grammar has misread the script, as it does `time { a; }`.
_RESERVED_WORDS = frozenset(b"{ } do done then else elif fi esac coproc".split())
# The wrapper's own command would change what a stage finds in these variables.
_ABOUT_THE_LAST_COMMAND = (b"?", b"_", b"PIPESTATUS")


def with_stage_reports(script: str, descriptor: int) -> tuple[str, list[str]]:
    """Give the script to run, and the text of each stage. A stage that fails writes `<index> <status>`."""
    source, root = script.encode(), syntax_tree(_ERRORS_TO_PIPE.sub("    ", script))
    names = (node.text for node in walk(root) if node.type == "command_name")
    if root.has_error or not _RESERVED_WORDS.isdisjoint(names):
        return script, []
    spans = list(islice(_stages(root), _MOST_STAGES))
    insertions = []
    for index, (start, end) in enumerate(spans):
        # The status is kept in $1, since a variable could be one of the command's own.
        report = f'{{ set -- $?; [ "$1" = 0 ] || echo "{index} $1" >&{descriptor}; }} 2>/dev/null'
        insertions += [(start, f" ( trap '{report}' EXIT; "), (end, " ) ")]
    wrapped = bytearray(source)
    for position, text in sorted(insertions, reverse=True):
        wrapped[position:position] = text.encode()
    return wrapped.decode(), [source[start:end].decode().strip() for start, end in spans]


def _stages(root: Node) -> Iterator[tuple[int, int]]:
    """Give the span of each stage before a `|`, except where the script tests or captures the result."""
    ahead = [root]
    while ahead:
        node = ahead.pop()
        in_pipeline = node.parent is not None and node.parent.type == "pipeline"
        if node.type in ("|", "|&") and in_pipeline and (stage := _stage_before(node)):
            variables = (each.text for each in walk(stage) if each.type.endswith("variable_name"))
            if not any(name in _ABOUT_THE_LAST_COMMAND for name in variables):
                yield _start_of(stage), node.start_byte
        if node.type not in _SUBSTITUTIONS:
            conditions = node.children_by_field_name("condition")
            ahead += [child for child in reversed(node.children) if child not in conditions]


def _stage_before(pipe: Node) -> Node | None:
    """Find the command that writes to `pipe`.

    The grammar puts a pipe that follows `<<END` inside the here-document's node. It also takes all of
    `a && b <in` for the first stage of `a && b <in | c`, where the shell takes only `b`.
    """
    stage = pipe.prev_sibling
    if stage is None and pipe.parent and (redirect := pipe.parent.parent):
        stage = redirect.parent if redirect.type == "heredoc_redirect" else None
    while stage and stage.type in ("redirected_statement", "list", "pipeline", "negated_command"):
        redirected = stage.type == "redirected_statement"
        stage = stage.child_by_field_name("body") if redirected else stage.children[-1]
    return stage


def _start_of(stage: Node) -> int:
    """`time` belongs to the whole pipeline, though the grammar takes it for the first stage's name."""
    words = stage.children if stage.type == "command" else []
    if words and words[0].text == b"time":
        return next((word for word in words[1:] if word.text != b"-p"), words[0]).start_byte
    return stage.start_byte
