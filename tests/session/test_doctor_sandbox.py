import pytest

from dagtui.session.diagnostics import Verdict, diagnose
from dagtui.session.settings_sources import SettingsSources
from dagtui.settings.folders import Folders
from tests.support.sandbox import need_sandbox


async def sandbox_findings(tmp_path, settings):
    findings = []
    (tmp_path / "work").mkdir()
    await diagnose(
        SettingsSources(tmp_path / "work", Folders.at(tmp_path / "home"), settings), findings.append
    )
    return [finding for finding in findings if finding.subject == "sandbox"]


async def test_doctor_tries_the_sandbox_and_its_writable_paths(tmp_path):
    need_sandbox()
    works, note = await sandbox_findings(tmp_path, {"tools.writable": ["../missing"]})
    assert works.verdict is Verdict.OK
    assert "../missing" in note.text and "does not exist" in note.text


@pytest.mark.parametrize(("mode", "verdict"), [("ask", Verdict.NOTE), ("sandbox", Verdict.FAULT)])
async def test_doctor_says_what_to_install(tmp_path, monkeypatch, mode, verdict):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("sys.platform", "linux")
    (finding,) = await sandbox_findings(tmp_path, {"tools.permissions": mode})
    assert finding.verdict is verdict and "apt install bubblewrap" in finding.text
