"""Seeded random plans, with titles that are hard to measure."""

import random

from dagtui.plan.model import PlannedStep

WORDS = [
    "Read", "the queries", "결제", "느린 원인 찾기", "테스트", "🚀", "👩‍💻", "👨‍👩‍👧‍👦", "❤️",
    "⚠️ 경고", "1️⃣", "🇰🇷", "e\u0301tude", "👍🏽", "a\u200d", "[b", "ｆｕｌｌ",
]  # fmt: skip
AWKWARD_TITLES = [
    "[bold red]x[/] [unclosed", "[@click=app.quit]go[/]", "\x1b]0;title\x07\x1b[2Jclear\x9b1m\x00",
    'say "hi"] --> x["', "<script>alert(1)</script> &amp; ]]>", "`**md**` %%{init: {}}%% $$x$$ fa:fa-x #35;",
    "two\nlines\r\tand a tab", "1. list", "\u202eevil\uffff", "a\u200db\u200d", "\u0301\u0301",
    "결제 🚀 " * 60, "back\\", " ",
]  # fmt: skip


def step(name, *dependencies, title="", **fields):
    fields = {"task": f"Do {name}", "stage": 0, "kept": False, **fields}
    return PlannedStep(id=name, title=title, dependencies=dependencies, **fields)


def random_plan(seed, size=None, reach=None):
    """Step `n` is titled `n<n> …`. Its parents are among the `reach` steps before it."""
    rng = random.Random(seed)
    size = size or rng.randint(1, 14)
    steps = []
    for number in range(size):
        earlier = range(max(0, number - (reach or size)), number)
        parents = [f"n{p}" for p in rng.sample(earlier, min(len(earlier), rng.choice([0, 1, 1, 2, 2, 3])))]
        if steps and rng.random() < 0.2:
            parents = steps[-1].dependencies
        title = " ".join([f"n{number}", *rng.choices(WORDS, k=rng.randint(0, 4))])
        steps.append(step(f"n{number}", *parents, title=title))
    rng.shuffle(steps)
    return steps


def chain(size):
    return [step(f"n{n}", *([f"n{n - 1}"] if n else []), title=f"n{n}") for n in range(size)]


def fan(size):
    middle = [step(f"n{n}", "n0", title=f"n{n}") for n in range(1, size - 1)]
    last = f"n{size - 1}"
    return [step("n0", title="n0"), *middle, step(last, *(s.id for s in middle), title=last)]


def edges_of(steps):
    return {(parent, s.id) for s in steps for parent in s.dependencies}
