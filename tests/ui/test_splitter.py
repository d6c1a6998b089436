import random
import re

import pytest

from dagtui.ui.chat.splitter import MOST_CHARACTERS, MOST_LINES, Splitter

SHAPES = {
    "table": ("| a | b |\n| - | - |\n", "| w{} | x |\n", "\n"),
    "list": ("", "1. w{}\n   - more\n", "\n"),
    "code": ("````python\n", "w{} = 1\n\n```\n", "````\n"),
    "indented": ("", "    w{}\n", ""),
    "quote": ("", "> w{}\n", "\n"),
    "line": ("", "and some more words than fit on a line w{} ", "\n\n"),
    "gaps": ("", "w{}\n" + "\n" * 55, ""),
}


def parts_of(text, ends):
    splitter, parts = Splitter(), []
    for end in ends:
        changing = None
        while changing is None:
            final, changing = splitter.read(text[:end])
            parts += final
    return parts + changing


@pytest.mark.parametrize("shape", SHAPES)
def test_a_long_block_comes_in_small_parts_that_lose_nothing(shape):
    opening, unit, closing = SHAPES[shape]
    rng = random.Random(shape)
    for count in (16, 47, 48, 49, 50, 130):
        text = f"Before\n\n{opening}{''.join(map(unit.format, range(count)))}{closing}# After\n"
        parts = parts_of(text, [len(text)])
        assert parts_of(text, [*sorted(rng.sample(range(len(text)), 20)), len(text)]) == parts
        assert [int(n) for part in parts for n in re.findall(r"w(\d+)", part.source)] == list(range(count))
        assert parts[-1] == ("# After", None, True)
        for part in parts[1:-1]:
            assert part.source.count("\n") < MOST_LINES + 2 and len(part.source) < 2 * MOST_CHARACTERS
            assert part.language == {"code": "python", "indented": ""}.get(shape)
            assert part.source.startswith({"table": opening, "list": "1. "}.get(shape, ""))
