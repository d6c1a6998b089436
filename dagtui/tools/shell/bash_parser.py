"""Parse a command line with bash's grammar, to find every command that it runs and file that it redirects.

Importing this loads tree-sitter, so do it off the event loop.
"""

import os
import re
import shlex
from collections.abc import Iterator

import tree_sitter_bash
from msgspec import Struct, field
from tree_sitter import Language, Node, Parser

_BASH = Language(tree_sitter_bash.language())
_SHELLS = frozenset({"sh", "bash", "dash", "zsh", "ksh", "fish", "su"})
# Each of these programs runs another command, which begins at one of its arguments.
_WRAPPERS = re.compile(
    "env|sudo|doas|command|builtin|exec|nohup|nice|ionice|time|timeout|xargs|find|setsid|stdbuf|watch"
    "|flock|chroot|busybox|coproc|parallel|strace|caffeinate|uv|uvx|poetry|pipenv|npx|bundle"
)
_STATEMENTS = frozenset({"declaration_command", "unset_command", "test_command", "variable_assignment"})
_LITERAL = frozenset({"raw_string", "ansi_c_string", "comment", "heredoc_start", "heredoc_end"})
_DEEPEST = 4
_WRAPPED_WORDS = 40


class Part(Struct, frozen=True):
    """One simple command. `text` is as written, and `words` are unquoted.

    `deny_subjects` are the commands that it amounts to, such as `git push` for `sudo /bin/git push`.
    """

    text: str
    words: tuple[str, ...] = ()
    deny_subjects: tuple[str, ...] = ()


class Redirection(Struct, frozen=True):
    target: str
    writes: bool


class Script(Struct):
    """It is `opaque` if it may run something that is not among its `parts`."""

    parts: list[Part] = field(default_factory=list)
    redirections: list[Redirection] = field(default_factory=list)
    opaque: bool = False


def syntax_tree(command: str) -> Node:
    return Parser(_BASH).parse(command.encode(errors="replace")).root_node


def parse_command(command: str, depth: int = 0) -> Script:
    root = syntax_tree(command)
    # The grammar ends a word at a continued line, and the shell does not.
    script = Script(opaque=root.has_error or depth > _DEEPEST or bool(re.search(r"\S\\\n\S", command)))
    if depth > _DEEPEST:
        return script
    for node in walk(root):
        if node.type == "command":
            _add_command(script, node, depth)
        elif node.type == "file_redirect":
            _add_redirection(script, node)
        elif node.type in _STATEMENTS and not _is_within(node, "command", "declaration_command"):
            script.parts.append(Part(_text(node)))
        elif _hides_a_substitution(node):
            script.opaque = True
    if script.opaque:
        pieces = [piece.split() for piece in re.split(r"[\n;&|`()]", re.sub(r"\\\n|[\\'\"]", "", command))]
        script.parts.append(Part(command, deny_subjects=tuple(" ".join(piece) for piece in pieces)))
    return script


def _add_command(script: Script, node: Node, depth: int) -> None:
    nodes = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
    redirects = _redirects_of(node)
    # The grammar takes the arguments that follow a redirection for more of its destinations.
    nodes += [extra for each in redirects for extra in each.children_by_field_name("destination")[1:]]
    nodes += [extra for each in redirects for extra in each.children_by_field_name("argument")]
    words = tuple(_unquoted(each) for each in nodes)
    assignments = [child for child in node.children if child.type == "variable_assignment"]
    deny_subjects = []
    for run in _commands_within(words):
        deny_subjects += [" ".join(run), " ".join([_program(run[0]), *run[1:]])]
        for source in _sources(run, redirects):
            inner = parse_command(source, depth + 1)
            deny_subjects += [text for part in inner.parts for text in (part.text, *part.deny_subjects)]
            script.redirections += inner.redirections
            script.opaque |= inner.opaque
    computed_name = bool(words) and bool(re.search(r"[$`*?{]|\[.", words[0]))
    fed_by_a_pipe = len(words) == 1 and _program(words[0]) in _SHELLS and not redirects
    # The grammar reads a line that starts with a backslash as more of the line before.
    joined_lines = any(_text(each).startswith("\n") for each in nodes) or bool(
        re.search(r"[^\\]\n\\", _text(node)) and not any("\n" in word.strip() for word in words)
    )
    script.opaque |= computed_name or fed_by_a_pipe or joined_lines
    text = " ".join(_text(each) for each in (*assignments, *nodes))
    script.parts.append(Part(text, words, tuple(deny_subjects)))


def _commands_within(words: tuple[str, ...]) -> list[tuple[str, ...]]:
    """Wrappers have options of their own, so any of their arguments may be where the command starts."""
    if words and _WRAPPERS.fullmatch(_program(words[0])):
        return [words[start:] for start in range(min(len(words), _WRAPPED_WORDS))]
    return [words] if words else []


def _sources(words: tuple[str, ...], redirects: list[Node]) -> Iterator[str]:
    """Give the shell code that a command is handed as text."""
    program, arguments = _program(words[0]), words[1:]
    if program == "eval":
        yield " ".join(arguments)
    elif program in ("trap", "watch") or (program == "env" and "-S" in arguments):
        yield from (word for word in arguments if " " in word)
    elif program in _SHELLS:
        if any(re.fullmatch(r"-[a-zA-Z]*c[a-zA-Z]*", word) for word in arguments):
            yield from (word for word in arguments if not word.startswith("-"))
        for redirect in redirects:
            if redirect.type == "herestring_redirect":
                yield _unquoted(redirect.children[-1])
            yield from (_text(child) for child in redirect.children if child.type == "heredoc_body")


def _add_redirection(script: Script, node: Node) -> None:
    operator = next((child.type for child in node.children if not child.is_named), "")
    for destination in node.children_by_field_name("destination")[:1]:
        target = _unquoted(destination)
        is_descriptor = operator.endswith("&") and re.fullmatch(r"\d*-?", target)
        is_device = re.fullmatch(r"/dev/(null|zero|u?random|std(in|out|err)|fd/\d+)", target)
        if not (is_descriptor or is_device or destination.type == "process_substitution"):
            script.redirections.append(Redirection(os.path.expandvars(target), ">" in operator))


def _hides_a_substitution(node: Node) -> bool:
    """The grammar misses backquotes in here-documents, in `${…}` and within other backquotes."""
    text = _text(node) if node.type == "heredoc_body" or not node.child_count else ""
    if not node.is_named or node.type in _LITERAL or ("`" not in text and "$(" not in text):
        return False
    if node.type == "heredoc_body" and node.parent:
        start = next((child for child in node.parent.children if child.type == "heredoc_start"), node)
        return not re.search(r"['\"\\]", _text(start)) and ("`" in text or not node.child_count)
    return node.type != "string_content" or bool(re.search(r"(?<!\\)(`|\$\()", text))


def _redirects_of(command: Node) -> list[Node]:
    """The grammar hangs the redirections of a list's or a pipeline's last command on the whole of it."""
    redirects = command.children_by_field_name("redirect")
    node = command
    while (
        node.parent and node.parent.type in ("list", "pipeline", "negated_command") and not node.next_sibling
    ):
        node = node.parent
    if node.parent and node.parent.type == "redirected_statement":
        redirects += [child for child in node.parent.children if child.type.endswith("_redirect")]
    return redirects


def walk(root: Node) -> Iterator[Node]:
    ahead = [root]
    while ahead:
        node = ahead.pop()
        yield node
        ahead += reversed(node.children)


def _is_within(node: Node, *types: str) -> bool:
    return node.parent is not None and node.parent.type in types


def _program(word: str) -> str:
    return word.rpartition("/")[2]


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def _unquoted(node: Node) -> str:
    try:
        return " ".join(shlex.split(_text(node)))
    except ValueError:  # quotes within a substitution, which shlex does not know
        return _text(node)
