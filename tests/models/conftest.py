import sys
from contextlib import ExitStack

import pytest

from dagtui.models.client import ModelClient
from dagtui.models.routing import retries
from dagtui.models.setup import keys, probes
from dagtui.settings.folders import Folders
from dagtui.settings.schema import Deployment, Settings
from tests.support.providers import OpenAIServer, in_turn
from tests.support.providers.calling import Heard, deployment


def pytest_itemcollected(item):
    # litellm's own use of pydantic. In the product these go to the log.
    item.add_marker(pytest.mark.filterwarnings("ignore::pydantic.PydanticDeprecatedSince211"))
    item.add_marker(pytest.mark.filterwarnings("ignore:.*`ReadOnly` qualifier"))


def pytest_collection_finish():
    if "litellm" in sys.modules:
        pytest.exit(
            "A test file imports litellm, which then goes online. Await load_litellm() in the test first."
        )


@pytest.fixture(autouse=True)
def fresh(monkeypatch):
    monkeypatch.setattr(keys, "_given", {})
    monkeypatch.setattr(retries, "FIRST_DELAY", 0.001)
    monkeypatch.setattr(probes, "_SECONDS", 30)  # however busy this machine is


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

    def make(smart=None, *, api_base=None, **roles):
        roles |= {"smart": smart} if smart else {}
        models = {role: as_role(given) for role, given in roles.items()}
        made.append(ModelClient(Settings(models=models, api_base=api_base), folders))
        return made[-1]

    yield make
    for models in made:
        await models.aclose()
