"""The history at 10,000 runs: how fast it opens and is searched, and how much room a run takes."""

import itertools
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

from msgspec import structs

from benchmarks.rows import Row
from dagtui import events as ev
from dagtui.history.store import History
from dagtui.settings.folders import Folders

MANY, FEW = 10_000, 10
SEARCH_BUDGET_MS = 100
WORKSPACE = "/home/demo/shop"
OPEN_LATEST = f"""
import pathlib, sys
from dagtui.history.store import History
from dagtui.settings.folders import Folders
history = History(Folders.at(pathlib.Path(sys.argv[1])))
[latest] = history.conversations(workspace=pathlib.Path({WORKSPACE!r}), limit=1)
history.load(history.runs(latest.id)[-1].run)
"""


class Prose:
    """Seeded text in made-up English and Korean words, which recur as Zipf's law has real ones do."""

    def __init__(self) -> None:
        self.random = random.Random(1)
        syllables = [chr(0xAC00 + 28 * number) for number in range(399)]
        self.english = [self._word("eeettaaooiinnsshhrdlcumwfgypbvk", 2, 9) for _ in range(20_000)]
        self.korean = [self._word(syllables, 1, 4) for _ in range(20_000)]
        self._weights = list(itertools.accumulate(1 / rank for rank in range(1, 20_001)))

    def _word(self, letters: str | list[str], shortest: int, longest: int) -> str:
        return "".join(self.random.choices(letters, k=self.random.randint(shortest, longest)))

    def text(self, words: int, korean: bool = False) -> str:
        vocabulary = self.korean if korean else self.english
        return " ".join(self.random.choices(vocabulary, cum_weights=self._weights, k=words))


def _finished(answer: str) -> ev.RunFinished:
    return ev.RunFinished(ev.RunStatus.ACHIEVED, answer, 1, ev.Usage(), ())


def _record(history: History, run: str, events: Iterable[ev.Event]) -> None:
    for seq, event in enumerate(events, 1):
        history.record(run, structs.replace(event, seq=seq, time=time.time()))


def _fill(home: Path, runs: int, prose: Prose) -> None:
    """Each run has four results and an answer, about 5 kB in all. A third of the runs are Korean."""
    with closing(History(Folders.at(home))) as history:
        for number in range(runs):
            say = partial(prose.text, korean=number % 3 == 0)
            run = f"{number:08x}"
            start = ev.RunStarted(run, f"c{number // 5}", say(15), WORKSPACE)
            results = [ev.StepCompleted(1, str(step), ev.StepStatus.COMPLETED, say(150)) for step in range(4)]
            _record(history, run, [start, *results, _finished(say(150))])
            if number % 100 == 0:
                history.flush()


def _milliseconds(*jobs: Callable[[], object]) -> list[float]:
    """Give each job's median, taking turns so that noise falls on all alike."""
    samples: list[list[float]] = [[] for _ in jobs]
    for _ in range(7):
        for job, times in zip(jobs, samples, strict=True):
            began = time.perf_counter()
            job()
            times.append((time.perf_counter() - began) * 1000)
    return [statistics.median(times) for times in samples]


def _speed(folder: Path, prose: Prose) -> Iterator[Row]:
    homes = folder / "many", folder / "few"
    for home, runs in zip(homes, (MANY, FEW), strict=True):
        _fill(home, runs, prose)
    launch = partial(subprocess.run, check=True)
    many, few = _milliseconds(*(partial(launch, [sys.executable, "-c", OPEN_LATEST, home]) for home in homes))
    yield Row(f"start and open the latest of {MANY:,} runs", many, "ms", f"of {FEW} runs", few, 1.1)
    history = History(Folders.at(homes[0]))
    queries = {
        "a word that no run has": "nowhere100%",
        "two Korean syllables": next(word for word in prose.korean[2000:] if len(word) == 4)[1:3],
        "three words": " ".join(prose.english[300:303]),
        "a word that most runs have": next(word for word in prose.english if len(word) > 3),
        "nothing, which lists all": "",
    }
    searches = {what: partial(history.search, query) for what, query in queries.items()}
    searches["a conversation, by three words"] = partial(history.conversations, queries["three words"])
    for what, taken in zip(searches, _milliseconds(*searches.values()), strict=True):
        yield Row(f"search {MANY:,} runs for {what}", taken, "ms", "the budget", SEARCH_BUDGET_MS, 1.0)


def _stored_kilobytes(home: Path, text: str) -> float:
    """Stream the text as an answer, four letters at a time, each committed alone."""

    def deltas() -> Iterator[ev.Event]:
        yield ev.RunStarted("run", "conversation", "goal")
        for at in range(0, len(text), 4):
            yield ev.AnswerDelta(text[at : at + 4])
            history.flush()
        yield _finished(text)

    with closing(History(Folders.at(home))) as history:
        _record(history, "run", deltas())
    return Folders.at(home).history_file.stat().st_size / 1000


def _size(folder: Path, prose: Prose) -> Iterator[Row]:
    text = prose.text(40_000)
    whole = _stored_kilobytes(folder / "whole", text)
    tenth = _stored_kilobytes(folder / "tenth", text[: len(text) // 10])
    yield Row("file of a run streamed 4 letters at a time", whole, "kB", "its text", len(text) / 1000)
    yield Row("file of that run", whole, "kB", "of a tenth of it", tenth, 12)


def measure() -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        prose = Prose()
        return [*_speed(Path(folder), prose), *_size(Path(folder), prose)]
