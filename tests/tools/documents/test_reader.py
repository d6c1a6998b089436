"""The reader's process, and the tools that go through it."""

import asyncio
import subprocess
from collections import OrderedDict
from pathlib import Path

import pytest

from dagtui.errors import DagtuiError
from dagtui.session.attachments import read_attachment
from dagtui.tools.documents import reader
from dagtui.tools.web.page_text import page_text
from tests.support.documents import paragraph, pdf, word

SAMPLES = Path(__file__).with_name("samples")


@pytest.fixture
def workers(monkeypatch):
    """The processes that the reader starts, with nothing remembered from other tests."""
    started, start = [], subprocess.Popen
    monkeypatch.setattr(reader, "_parsed", OrderedDict())
    monkeypatch.setattr(subprocess, "Popen", lambda *a, **k: started.append(start(*a, **k)) or started[-1])
    return started


@pytest.fixture
def worker_that(monkeypatch, tmp_path):
    def replace_conversion(code):
        program = tmp_path / "worker.py"
        program.write_text(
            f"import time, dagtui.tools.documents.worker as w\nw.convert = lambda data: {code}\nw.main()"
        )
        monkeypatch.setattr(reader, "_WORKER", program)

    return replace_conversion


async def test_a_document_is_parsed_once_for_all_pages_and_all_ways_in(bench, workers):
    data = (SAMPLES / "sales.xlsx").read_bytes()
    bench.put("sales.xlsx", data)
    bench.put("download", data)
    first, later = await asyncio.gather(
        bench.says("read_file", path="sales.xlsx", limit=1),
        bench.says("read_file", path="sales.xlsx", offset=5, limit=1),
    )
    assert first.startswith("## 매출\n") and "Left out: comments" in first
    assert later.startswith("| percent | 12.5% |\n") and "Left out: comments" in later
    for text in (read_attachment(bench.workspace, "download").content, page_text(data, "", None, "url")):
        assert "| 12.5% |" in text and "Left out: comments" in text
    assert len(workers) == 1 and workers[0].returncode is not None


async def test_cancelling_ends_the_parse(bench, workers, worker_that):
    worker_that("time.sleep(60)")
    bench.put("slow.pdf", pdf("slow"))
    reading = asyncio.ensure_future(bench.says("read_file", path="slow.pdf"))
    async with asyncio.timeout(20):
        while not workers:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        reading.cancel()
        while workers[0].returncode is None:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
    assert workers[0].returncode == -9


def test_time_and_memory_have_limits(monkeypatch, workers, worker_that):
    worker_that("bytes(2_000_000_000)")
    with pytest.raises(DagtuiError, match="more than 1 GB of memory"):
        reader.read_document(b"%PDF-", "a.pdf")
    worker_that("time.sleep(60)")
    monkeypatch.setattr(reader, "MOST_SECONDS", 0)
    with pytest.raises(DagtuiError, match="not read within 0 s"):
        reader.read_document(b"%PDF-", "a.pdf")
    assert [worker.returncode is None for worker in workers] == [False, False]


def test_a_document_that_cannot_be_read_says_why():
    with reader.DocumentReader() as documents:
        for name, content, said in [
            ("locked.pdf", pdf("x", password="p"), "locked.pdf is protected by a password"),
            ("scan.pdf", pdf(""), "OCR"),
            ("broken.pdf", b"%PDF-1.4 nothing", "cannot be read as a PDF"),
            ("broken.docx", b"nothing", "cannot be read as a Word file"),
            ("cut.docx", word(paragraph("x"))[:-30], "cannot be read as a Word file"),
        ]:
            with pytest.raises(DagtuiError, match=said):
                documents.read(content, name)


async def test_text_that_was_exported_as_xls_is_text_and_a_real_document_is_not_edited(bench):
    bench.put("export.xls", "a\tb\n")
    assert await bench.says("read_file", path="export.xls") == "a\tb\n"
    bench.put("a.pdf", pdf("old"))
    assert "is a PDF" in await bench.refuses("edit_file", path="a.pdf", old="old", new="new")
