"""Models that litellm's table lacks, and those that it says are retired."""

import re
from pathlib import Path

import pytest

from dagtui.models.providers import PROVIDERS
from dagtui.models.setup.claude_family import family_listing
from dagtui.models.transport.model_table import as_listing, find_entry
from tests.support.providers import AnthropicServer, Error
from tests.support.providers.calling import asking, deployment
from tests.support.providers.marks import both_transports

ROOT = Path(__file__).parents[3]
HOSTED_MODEL = re.compile(rf"(?<![\w/.-])({'|'.join(one.prefix for one in PROVIDERS)})/([\w./-]*\w)")


def test_no_default_and_no_example_names_a_model_with_a_date_of_retirement():
    """The table comes with litellm's release, so this gives the same answer on any day."""
    defaults = [tuple(name.split("/", 1)) for one in PROVIDERS for name in (one.smart, one.fast)]
    assert [name for name in defaults if not find_entry(*name)] == []
    folders = (("docs", "*.md"), ("examples", "*.toml"), ("examples", "*.py"), ("dagtui", "*.py"))
    files = [ROOT / "README.md", *(file for name, glob in folders for file in (ROOT / name).rglob(glob))]
    # These two name models in other ways: without the prefix, and for a call that is never sent.
    files = [file for file in files if file.name not in ("providers.py", "adapter.py")]
    examples = {name for file in files for name in HOSTED_MODEL.findall(file.read_text(encoding="utf-8"))}
    assert examples >= set(defaults)
    assert [name for name in examples if "deprecation_date" in find_entry(*name)] == []


@pytest.mark.parametrize(
    ("name", "like"),
    [
        ("claude-sonnet-5-5-20270101", "claude-sonnet-5-5"),
        ("anthropic/claude-haiku-4.6", "claude-haiku-4-5"),
        ("eu.anthropic.claude-opus-5-20270101-v1:0", "claude-opus-5"),
    ],
)
def test_an_unlisted_claude_is_like_the_one_before_it(name, like):
    assert family_listing(name) == as_listing(find_entry("anthropic", like))


def test_a_new_family_has_what_every_claude_has_and_a_namesake_has_nothing():
    assert family_listing("claude-ballad-6").window == family_listing("claude-3-5-haiku").window == 200_000
    assert family_listing("qwen3-claude-opus-4-distill") is None


async def test_an_unlisted_claude_has_its_familys_window_and_caching_and_no_price(serve, connect, heard):
    server = serve("Hi", kind=AnthropicServer)
    models = connect(deployment(server, model="anthropic/claude-sonnet-9"))
    info = await models.describe("smart")
    await models.complete(asking(), heard)
    assert (info.context_window, info.assumed, info.sees_images) == (1_000_000, False, True)
    assert server.calls[0].messages[-1]["content"][-1]["cache_control"] == {"type": "ephemeral"}
    assert heard.usages[0].cost is None


@both_transports
async def test_a_gateways_claude_is_marked_for_the_cache_until_that_is_refused(kind, serve, connect, heard):
    refusal = Error(400, "messages.0.cache_control: Extra inputs are not permitted")
    server = serve(lambda call: refusal if "cache_control" in call.messages[0] else "Hi", kind=kind)
    models = connect(deployment(server, model="openai/claude-sonnet-9"))
    assert (await models.describe("smart")).context_window == 1_000_000
    assert (await models.complete(asking(), heard)).text == "Hi"
    assert heard.reasons == ["The model refused cache_control; doing without"]
