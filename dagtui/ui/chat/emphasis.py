"""Bold text in Korean, Chinese and Japanese, where no space need follow a word.

CommonMark does not let `**` close between punctuation and a letter. In "**할인(10%)**은", the particle is
such a letter, so the asterisks would stay on the screen.
"""

from unicodedata import east_asian_width

from markdown_it.rules_inline import StateInline, emphasis


def beside_wide_letters(state: StateInline, silent: bool) -> bool:
    """Read a run of asterisks as usual, then let it open after a wide letter and close before one."""
    start, known = state.pos, len(state.delimiters)
    if not state.src.startswith("**", start) or not emphasis.tokenize(state, silent):
        return False
    before, after = state.src[start - 1 : start] or " ", state.src[state.pos : state.pos + 1] or " "
    for delimiter in state.delimiters[known:]:
        delimiter.open |= east_asian_width(before) == "W" and before.isalpha() and not after.isspace()
        delimiter.close |= east_asian_width(after) == "W" and after.isalpha() and not before.isspace()
    return True
