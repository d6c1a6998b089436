"""Three larger jobs, each five independent changes to a real project that is fetched when the job runs.

A job's folder here holds its goal, and the tests that decide it. The agents never see those tests.
"""

import shutil
import subprocess
import sys
import tarfile
from dataclasses import dataclass
from pathlib import Path

from benchmarks.jobs import Outcome

_HERE = Path(__file__).parent


@dataclass(frozen=True)
class ProjectJob:
    name: str
    version: str
    test_packages: tuple[str, ...] = ()
    permissions = ("--permissions", "sandbox")

    @property
    def goal(self) -> str:
        return (_HERE / self.name / "goal.txt").read_text(encoding="utf-8")

    def prepare(self, workspace: Path) -> None:
        """Make the folder as its developer would have it: a repository, installed in editable mode."""
        folder = workspace.parent
        folder.mkdir(parents=True)
        _run(folder, sys.executable, "-m", "venv", workspace / ".venv")
        pip = (workspace / ".venv/bin/python", "-m", "pip", "--quiet")
        source = f"{self.name}=={self.version}"
        _run(folder, *pip, "download", "--no-deps", "--no-binary", self.name, source)
        with tarfile.open(next(folder.glob("*.tar.gz"))) as archive:
            archive.extractall(folder, filter="data")
        shutil.copytree(self._original(workspace), workspace, dirs_exist_ok=True)
        _run(workspace, *pip, "install", "--editable", ".", "pytest<9", *self.test_packages)
        (workspace / ".gitignore").write_text(".venv/\n__pycache__/\n.pytest_cache/\n*.egg-info/\n")
        (workspace / "AGENTS.md").write_text("Run the tests with `.venv/bin/python -m pytest -q tests`.\n")
        _run(workspace, "git", "init", "--quiet")
        _run(workspace, "git", "add", ".")
        author = ("-c", "user.name=benchmark", "-c", "user.email=benchmark@localhost")
        _run(workspace, "git", *author, "commit", "--quiet", "--message", source)

    def is_right(self, outcome: Outcome) -> bool:
        """Run the hidden tests, and the project's tests as they were, on the code that the run left."""
        judged = outcome.workspace.with_name("judged")
        shutil.copytree(self._original(outcome.workspace) / "tests", judged / "tests")
        shutil.copy(_HERE / self.name / "hidden_tests.py", judged / "tests/test_hidden.py")
        modules = sorted(judged.glob("tests/test_*.py"))
        command = [outcome.workspace / ".venv/bin/python", "-m", "pytest", "-q", *modules]
        with (judged / "report.txt").open("wb") as report:
            return subprocess.run(command, cwd=judged, stdout=report, timeout=600).returncode == 0

    def _original(self, workspace: Path) -> Path:
        return workspace.with_name(f"{self.name}-{self.version}")


def _run(folder: Path, *command: str | Path) -> None:
    subprocess.run(command, cwd=folder, check=True)


PROJECT_JOBS = (
    ProjectJob("humanize", "4.9.0", ("freezegun",)),
    ProjectJob("boltons", "23.1.1"),
    ProjectJob("marshmallow", "3.21.1", ("pytz", "simplejson")),
)
