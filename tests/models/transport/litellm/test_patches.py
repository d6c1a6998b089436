"""Each of these fails when litellm moves a name that dagtui replaces or reaches for."""

import inspect
import sys
import tomllib
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

from dagtui.models.transport.litellm.loading import TOKENIZER_FILE, load_litellm
from tests.support.providers import OpenAIThroughLitellm
from tests.support.providers.calling import asking

OVERRIDDEN = ["response_cost_calculator", "pre_call", "dispatch_success_handlers"]


@pytest.fixture(autouse=True)
async def litellm():
    await load_litellm()
    return sys.modules["litellm"]


@pytest.fixture
def patches(litellm):
    return import_module("dagtui.models.transport.litellm.patches")


def test_every_method_that_is_overridden_exists_and_is_of_the_same_kind(patches):
    assert [name for name in vars(patches.NoBookkeeping) if not name.startswith("__")] == OVERRIDDEN
    for name in OVERRIDDEN:
        theirs, ours = (getattr(kind, name) for kind in (patches.Logging, patches.NoBookkeeping))
        assert inspect.iscoroutinefunction(theirs) == inspect.iscoroutinefunction(ours)


async def test_a_call_reaches_the_stand_ins(patches, litellm, serve, connect, heard, monkeypatch):
    assert inspect.iscoroutinefunction(litellm.CustomStreamWrapper._async_build_complete_streaming_response)
    reached = []

    async def rebuild():
        reached.append("rebuild")

    monkeypatch.setattr(patches, "_do_nothing", rebuild)
    monkeypatch.setattr(patches.NoBookkeeping, "pre_call", lambda *_, **__: reached.append("pre_call"))
    await connect(serve("Hi", kind=OpenAIThroughLitellm)).complete(asking(), heard)
    assert set(reached) == {"pre_call", "rebuild"}


def test_litellm_counts_no_tokens_and_takes_the_lazy_tokenizer(patches, litellm):
    assert litellm.token_counter(model="gpt-4o", text="Some words.") == 0
    assert isinstance(litellm.main._get_encoding(), patches._LazyTokenizer)
    assert litellm.main._get_encoding().encode("Some words.")


def test_the_tokenizer_that_is_left_as_text_is_where_it_was(litellm):
    file = Path(litellm.__file__).with_name("litellm_core_utils") / TOKENIZER_FILE.lstrip("/")
    assert "claude_json_str = " in inspect.getsource(litellm.utils)
    # Had litellm parsed and written it again, its white space would differ.
    assert litellm.utils.claude_json_str == file.read_text(encoding="utf-8")


def test_what_is_imported_ahead_of_the_first_call_exists():
    import_module("dagtui.models.transport.litellm.adapter").import_what_a_real_call_needs()
    assert "litellm._service_logger" in sys.modules


def test_the_version_bound_stops_before_the_next_minor_release():
    project = tomllib.loads((Path(__file__).parents[4] / "pyproject.toml").read_text())["project"]
    (allowed,) = [r.specifier for r in map(Requirement, project["dependencies"]) if r.name == "litellm"]
    tested = Version(version("litellm"))
    assert tested in allowed and f"{tested.major}.{tested.minor + 1}" not in allowed
