import io
import os
import re
import sys

import pytest

from dagtui.cli.attachments import read_attachments, warn_if_stdin_has_data
from dagtui.errors import UsageError
from dagtui.session.attachments import PIPED_LIMIT, read_attachment
from tests.support.scripted import Gate, ScriptedModels, make_session, prompt_of, step, tool, written


@pytest.fixture
def pipe_in(monkeypatch):
    return lambda data: monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))


def test_a_file_is_read_as_in_the_app_and_stdin_as_a_file_is(tmp_path, pipe_in):
    (tmp_path / "a.log").write_bytes(data := "\ufeff오류\r\n".encode())
    pipe_in(data)
    file, piped = read_attachments(tmp_path, ["a.log", "-", "a.log"])
    assert file == read_attachment(tmp_path, "a.log") and (piped.path, piped.content) == ("stdin", "오류\n")


@pytest.mark.parametrize(("path", "cause"), [("b.log", "does not exist"), (".", "a folder"), ("-", "10 MB")])
def test_what_cannot_be_attached_is_bad_usage(tmp_path, pipe_in, path, cause):
    pipe_in(b"x" * (PIPED_LIMIT + 1))
    with pytest.raises(UsageError, match=cause):
        read_attachments(tmp_path, [path])


async def test_a_long_log_keeps_its_ends_and_its_middle_can_be_read(tmp_path, pipe_in):
    def read_on(request):
        return tool(
            "read_result", step="stdin", offset=int(re.search(r"offset=(\d+)", prompt_of(request))[1])
        )

    pipe_in((log := "".join(f"Line {number}\n" for number in range(20_000))).encode())
    models = ScriptedModels({"step:a": [read_on, "Done."]}, window=8192)
    session = make_session(tmp_path, models, home=tmp_path / "home", stored=False)
    await session.start("Go", attachments=read_attachments(tmp_path, ["-"]), plan=written(step("a")))
    first, second = models.requests
    head = prompt_of(first).partition("stdin:\n")[2].partition("\n[Truncated]")[0]
    assert log.startswith(head + second.messages[-1].text[:200]) and "Line 19999" in prompt_of(first)
    assert "read_result" in [spec.name for spec in first.tools]
    assert [warning.code for warning in session.run.warnings] == ["ATTACHMENT_CUT"]
    await session.aclose()


@pytest.mark.parametrize("late", [b"", b"A log"])
async def test_data_on_stdin_is_warned_of_and_left_there(tmp_path, monkeypatch, late):
    reading, writing = os.pipe()
    session = make_session(
        tmp_path, ScriptedModels({"step:a": (gate := Gate())}), home=tmp_path / "home", stored=False
    )
    with os.fdopen(reading) as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        warn_if_stdin_has_data(session)
        running = session.start("Go", plan=written(step("a"), goal="Go"))
        await gate.reached.wait()
        os.write(writing, late)
        os.close(writing)
        gate.open()
        await running
        assert [warning.code for warning in session.run.warnings] == ["STDIN_IGNORED"] * bool(late)
        assert stdin.read() == late.decode()
    await session.aclose()
