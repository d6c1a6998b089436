"""Reading documents: against their libraries, at ten times the size, past the limits, and when cancelled."""

import asyncio
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

from benchmarks.rows import Row
from dagtui.errors import DagtuiError
from dagtui.threads import abandonable
from dagtui.tools.documents import reader
from dagtui.tools.files.excerpts import read_excerpt
from dagtui.tools.size_limit import SizeLimit

REPEATS = 5
PAGE = SizeLimit(30_000, 120_000)
SENTENCE = "The quarterly figures of the northern branch rose again, and the board noted it"


def _pdf(pages: int) -> bytes:
    from tests.support.documents import pdf

    lines = (") Tj 0 -4 Td (".join(f"{SENTENCE} in {1980 + n}." for n in range(45)) for _ in range(pages))
    return pdf(*lines, size=3)


def _word(paragraphs: int) -> bytes:
    from tests.support.documents import paragraph, word

    return word("".join(paragraph(f"{number}: {SENTENCE}. {SENTENCE}.") for number in range(paragraphs)))


def _sheet(rows: int) -> bytes:
    from tests.support.documents import workbook

    row = (
        '<row r="{0}"><c r="A{0}"><v>{0}</v></c><c r="B{0}" t="inlineStr"><is><t>Customer {0}</t></is></c>'
        '<c r="C{0}" s="1"><v>45352</v></c><c r="D{0}"><v>{0}.25</v></c><c r="E{0}"><v>7</v></c></row>'
    )
    return workbook("".join(map(row.format, range(1, rows + 1))))


class Case(NamedTuple):
    """`by_hand` is a program that reads the file `path` with the library alone."""

    what: str
    make: Callable[[int], bytes]
    size: int
    last_line: int
    by_hand: str


CASES = (
    Case(
        "a PDF of 300 pages",
        _pdf,
        300,
        14_000,
        "import pypdfium2; [page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(path)]",
    ),
    Case(
        "a Word file of 10,000 paragraphs", _word, 10_000, 19_900, "import anydoc; anydoc.to_markdown(path)"
    ),
    Case(
        "a sheet of 100,000 rows",
        _sheet,
        100_000,
        99_900,
        "import python_calamine; book = python_calamine.load_workbook(open(path, 'rb')); "
        "book.get_sheet_by_index(0, load_merged_cells=False).to_python()",
    ),
)


class Reading(NamedTuple):
    first_ms: float
    later_ms: float
    peak_mb: float
    refusal: str


def measure() -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "document")
        return [*(row for case in CASES for row in _compare(case, path)), *_limits(path)]


def _compare(case: Case, path: Path) -> list[Row]:
    path.write_bytes(case.make(case.size // 10))
    tenth = _in_new_process(path, 1)
    path.write_bytes(case.make(case.size))
    whole = _in_new_process(path, case.last_line)
    assert not whole.refusal and not tenth.refusal, (whole, tenth)
    program = [sys.executable, "-c", f"import sys; path = sys.argv[1]; {case.by_hand}", path]
    library = min(_ms(lambda: subprocess.run(program, check=True)) for _ in range(REPEATS))
    return [
        Row(case.what, whole.first_ms, "ms", "its library", library, 1.5),
        Row(f"{case.what}: the last page", whole.later_ms, "ms", "the first", whole.first_ms, 0.1),
        Row(f"{case.what}: time", whole.first_ms, "ms", "a tenth", tenth.first_ms, 12),
        Row(f"{case.what}: peak memory", whole.peak_mb, "MB", "a tenth", tenth.peak_mb, 12),
    ]


def _limits(path: Path) -> list[Row]:
    from tests.support.documents import paragraph, word

    rows = []
    for what, one in (("paragraphs", paragraph(SENTENCE[:30])), ("empty paragraphs", "<w:p/>")):
        path.write_bytes(word(one * 3_000_000))
        reading = _in_new_process(path, 1)
        assert "limit" in reading.refusal, reading
        rows += [
            Row(f"refuse 3 million {what}", reading.first_ms, "ms", "allowed", 2000, 1),
            Row(f"refuse 3 million {what}: peak memory", reading.peak_mb, "MB", "allowed", 1000, 1),
        ]
    path.write_bytes(_sheet(500_000))
    return [*rows, Row("end a cancelled parse", asyncio.run(_cancel(path)), "ms", "allowed", 250, 1)]


def _in_new_process(path: Path, later_line: int) -> Reading:
    """The peak memory of a process's children cannot be reset, so each document has a process of its own."""
    with ProcessPoolExecutor(1, get_context("forkserver")) as process:
        return process.submit(_read, path, later_line).result()


def _read(path: Path, later_line: int) -> Reading:
    refusals, first = [""], []

    def page(line: int) -> None:
        try:
            read_excerpt(path, path.name, PAGE, line, numbered=True)
        except DagtuiError as error:
            refusals.append(error.cause)

    for _ in range(REPEATS):
        reader._parsed.clear()
        first.append(_ms(lambda: page(1)))
    later = [_ms(lambda: page(later_line)) for _ in range(1 if refusals[-1] else REPEATS)]
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return Reading(min(first), min(later), peak, refusals[-1])


async def _cancel(path: Path) -> float:
    """Give the time from cancelling until the reader has killed its process and waited for it."""
    ended: list[float] = []

    def read() -> None:
        try:
            reader.read_document(path, path.name)
        finally:
            ended.append(time.perf_counter())

    with suppress(TimeoutError):
        await asyncio.wait_for(abandonable(read), 0.5)
    cancelled = time.perf_counter()
    assert not reader._parsed, "The parse ended before it was cancelled."
    while not ended:  # noqa: ASYNC110
        await asyncio.sleep(0.005)
    return (ended[0] - cancelled) * 1000


def _ms(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1000
