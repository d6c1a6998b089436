"""After any change to the folder, a cached run gives the results and leaves the files that a fresh one does.

`DAGTUI_TEST_FOLDERS=30` makes it a long test.
"""

import os
import random
import re
import shutil

import pytest

from dagtui import events as ev
from tests.support.scripted import step, tool, written

SEEDS = int(os.environ.get("DAGTUI_TEST_FOLDERS", "2"))
ROUNDS, STEPS = 8, 4
FOLDERS = ("data", "data/deep", "data/other")
FILES = [f"{folder}/{name}" for folder in FOLDERS for name in ("a.txt", "b.md")]
WORDS = ("apple", "berry", "lemon")  # Of one length, so that a file can change and keep its size.


def random_look(rng, number):
    """Give a call, or None for a read of whichever file the last result named first."""
    return rng.choice(
        [
            tool("read_file", path=rng.choice(FILES)),
            tool("read_file", path=rng.choice(FILES), offset=2, limit=1),
            tool("list_files", path=rng.choice(FOLDERS), pattern=rng.choice(["", "*.md"])),
            tool("search_files", pattern=rng.choice(WORDS), path=rng.choice(FOLDERS)),
            tool("read_result", step="s0") if number else None,
            None,
        ]
    )


def agent(looks, output):
    """Give an agent whose result, and whose `output` file if it has one, hold all that it was shown."""

    def reply(request):
        seen = [message.text for message in request.messages if message.role == "tool"]
        given = re.findall(
            r"(?s)<.*?>", "".join(each.text for each in request.messages if each.role == "user")
        )
        named = [each.text for each in request.messages[2:] if each.role == "user"]
        if len(seen) < len(looks):
            path = re.search(r"data/[\w/]+\.\w+", "".join(seen[-1:]))
            return looks[len(seen)] or tool("read_file", path=path[0] if path else FILES[0])
        result = f"<{hash((*given, *named, *seen[: len(looks)]))}>"
        writing = [tool("read_file", path=output), tool("write_file", path=output, content=result)]
        return writing[len(seen) - len(looks)] if output and len(seen) < len(looks) + 2 else result

    return reply


def change_something(rng, workspace):
    path, other = (workspace / name for name in rng.sample(FILES, 2))
    path.parent.mkdir(parents=True, exist_ok=True)
    text = "\n".join(rng.choices(WORDS, k=2))
    match rng.choice(["write", "write", "write", "delete", "rename", "link", "ignore", "instruct", "empty"]):
        case "write":
            times = path.stat() if path.exists() else None
            path.unlink(missing_ok=True)
            path.write_text(text)
            if times:
                os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))
        case "delete":
            path.unlink(missing_ok=True)
        case "rename" if other.exists():
            other.replace(path)
        case "link" if not other.is_symlink():
            path.unlink(missing_ok=True)
            path.symlink_to(other)
        case "ignore":
            (path.parent / ".gitignore").write_text(rng.choice(["", path.name, "deep/"]))
        case "instruct":
            (path.parent / "AGENTS.md").write_text(text)
        case "empty" if path.parent.name != "data":
            shutil.rmtree(path.parent)


def disturb_outputs(rng, workspace):
    for file in sorted(workspace.glob("out/*")):
        if (chance := rng.random()) < 0.3:
            file.unlink()
        elif chance < 0.4:
            file.write_text("The user's own")


@pytest.mark.parametrize("seed", range(SEEDS))
async def test_a_cached_run_equals_a_fresh_one(trial, workspace, seed):
    rng = random.Random(seed)
    script, steps = {}, []
    for number in range(STEPS):
        looks = [random_look(rng, number) for _ in range(rng.randint(1, 3))]
        script[f"step:s{number}"] = agent(looks, f"out/{number}.txt" if rng.random() < 0.5 else None)
        # Every step follows s0, so that what `read_result` finds does not depend on their order.
        before = {f"s{rng.randrange(number)}"} if number else ()
        steps.append(step(f"s{number}", *before, task=f"Look at {rng.choice(FILES)}"))
    for name in FILES:
        (workspace / name).parent.mkdir(parents=True, exist_ok=True)
        (workspace / name).write_text("\n".join(rng.choices(WORDS, k=2)))

    async def outcome(*, cache):
        t = trial(
            script, {"tools.permissions": "edit"}, profile=("full", "small")[seed % 2], interactive=False
        )
        end = await t.run(plan=written(*(each | {"cache": cache} for each in steps)))
        assert end.status == "achieved"
        files = {file.name: file.read_text() for file in workspace.glob("out/*")}
        return (end.steps, files), len(t.of(ev.CacheHit))

    hits = []
    for _ in range(ROUNDS):
        cached, count = await outcome(cache=True)
        hits.append(count)
        assert cached == (await outcome(cache=False))[0]
        change_something(rng, workspace)
        disturb_outputs(rng, workspace)
    await outcome(cache=True)
    assert (await outcome(cache=True))[1] == STEPS, hits
