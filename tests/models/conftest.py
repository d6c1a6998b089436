import socket
from contextlib import ExitStack

import pytest

from dagtui.models import keys, retries
from dagtui.models.client import LiteModels
from dagtui.models.providers import PROVIDERS
from dagtui.settings.folders import Folders
from dagtui.settings.schema import Deployment, Settings
from tests.support.providers import OpenAIServer, in_turn
from tests.support.providers.calling import Heard, deployment


@pytest.fixture
def closed_address():
    """An address that refuses connections: the port is ours, and nothing listens on it."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture(autouse=True)
def bare_machine(monkeypatch, closed_address):
    for provider in PROVIDERS:
        for suffix in ("API_KEY", "API_BASE", "BASE_URL"):
            monkeypatch.delenv(f"{provider.prefix.upper()}_{suffix}", raising=False)
    monkeypatch.delenv("OLLAMA_API_BASE", raising=False)
    for variable in ("OLLAMA_HOST", "LM_STUDIO_API_BASE", "HF_ENDPOINT"):
        monkeypatch.setenv(variable, closed_address)
    monkeypatch.setattr(keys, "_given", {})
    monkeypatch.setattr(retries, "FIRST_DELAY", 0.001)


@pytest.fixture
def folders(tmp_path):
    return Folders.at(tmp_path / "home")


@pytest.fixture
def heard():
    return Heard()


@pytest.fixture
def serve():
    """Start a server with a handler, or with answers to give in turn."""
    with ExitStack() as servers:

        def start(*answers, kind=OpenAIServer, pages=None):
            handler = answers[0] if callable(answers[0]) else in_turn(*answers)
            return servers.enter_context(kind(handler, pages))

        yield start


@pytest.fixture
async def connect(folders):
    """Make a client. Each role is a server, a deployment or a list of deployments."""
    made = []

    def as_role(given):
        if isinstance(given, list):
            return tuple(given)
        return (given if isinstance(given, Deployment) else deployment(given),)

    def make(smart=None, **roles):
        roles |= {"smart": smart} if smart else {}
        made.append(
            LiteModels(Settings(models={role: as_role(given) for role, given in roles.items()}), folders)
        )
        return made[-1]

    yield make
    for models in made:
        await models.aclose()
