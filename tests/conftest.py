import os
import re
import socket

import pytest

from tests.support.installed import Installed

_OF_THIS_MACHINE = re.compile(
    r"DAGTUI_(?!TEST_|HOME).*|DAG_.*|MAX_CONCURRENCY|.*_(API_KEY|API_BASE|BASE_URL|PROXY)|HF_TOKEN|NO_COLOR",
    re.IGNORECASE,
)


@pytest.fixture(scope="session")
def refusing_address():
    """The port is ours, and nothing listens on it."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture(autouse=True)
def isolated(request, monkeypatch, tmp_path, refusing_address):
    """No test sees the developer's settings or history. Only a real model's sees their keys."""
    monkeypatch.setenv("DAGTUI_HOME", str(tmp_path / "home"))
    monkeypatch.setattr("dagtui.redaction._known", ())
    if request.node.get_closest_marker("real_model"):
        return
    monkeypatch.setattr("dagtui.settings.skills.home_folder", lambda: tmp_path / "user")
    for name in filter(_OF_THIS_MACHINE.fullmatch, list(os.environ)):
        monkeypatch.delenv(name)
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
    for name in ("OLLAMA_HOST", "LM_STUDIO_API_BASE", "HF_ENDPOINT"):
        monkeypatch.setenv(name, refusing_address)


@pytest.fixture
def dagtui(tmp_path):
    with Installed(tmp_path / "workspace", tmp_path / "home") as installed:
        yield installed
