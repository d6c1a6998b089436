"""A role's profile, and whether it sees images."""

import pytest
from rich.pretty import pretty_repr

from dagtui.models.endpoint import Endpoint, Listing
from dagtui.settings.schema import Deployment
from tests.support.providers import AnthropicServer, OllamaServer, OpenAIServer
from tests.support.providers.calling import deployment


@pytest.mark.parametrize(
    ("fields", "profile"),
    [
        ({}, "full"),
        ({"context_window": 32_000}, "full"),
        ({"context_window": 31_999}, "small"),
        ({"context_window": 8192, "profile": "full"}, "full"),
        ({"profile": "small"}, "small"),
    ],
)
async def test_the_profile_goes_by_the_window_unless_it_is_set(fields, profile, serve, connect):
    assert (await connect(deployment(serve("Hi"), **fields)).describe("smart")).profile == profile


@pytest.mark.parametrize(("setting", "profile"), [(None, "small"), ("full", "full")])
def test_the_built_in_model_is_small_whatever_its_window(setting, profile):
    built_in = Deployment(model="local:big.gguf", profile=setting)
    assert (
        Endpoint(built_in, "openai", "openai/local", None, None, None, Listing(), 131_072).profile == profile
    )


def test_an_endpoint_is_shown_without_its_key():
    named = Deployment(model="openai/big")
    endpoint = Endpoint(named, "openai", "openai/big", None, "sk-secret-value", None, Listing(), None)
    assert repr(endpoint) == pretty_repr(endpoint) == "Endpoint('openai/big')"


async def test_a_role_can_do_only_what_all_its_deployments_can(serve, connect):
    able, weak = deployment(serve("Hi"), vision=True), deployment(serve("Hi"), profile="small")
    models = connect([able, weak], fast=able)
    described = [await models.describe(role) for role in ("smart", "fast")]
    assert [(info.profile, info.sees_images) for info in described] == [("small", False), ("full", True)]


def listed(**fields):
    return {"/v1/models": {"data": [{"id": "test-model"} | fields]}}


def ollama(sees):
    return {"/api/show": {"capabilities": ["completion", *["vision"] * sees]}}


def llama_cpp(sees):
    props = {"default_generation_settings": {"n_ctx": 4096}, "modalities": {"vision": sees}}
    return listed(owned_by="llamacpp") | {"/props": props}


def lm_studio(sees):
    described = {"data": [{"id": "test-model", "type": "vlm" if sees else "llm"}]}
    return listed(owned_by="organization_owner") | {"/api/v0/models": described}


def ollamas_v1(sees):
    return listed(owned_by="library") | ollama(sees)


def gateway(sees):
    return listed(context_length=8192, architecture={"input_modalities": ["text", *["image"] * sees]})


@pytest.mark.parametrize("sees", [True, False])
@pytest.mark.parametrize("pages", [ollama, llama_cpp, lm_studio, ollamas_v1, gateway])
async def test_a_server_says_whether_it_sees_and_the_setting_overrides_it(pages, sees, serve, connect):
    server = serve("Hi", kind=OllamaServer if pages is ollama else OpenAIServer, pages=pages(sees))
    models = connect(server, fast=deployment(server, vision=not sees))
    assert [(await models.describe(role)).sees_images for role in ("smart", "fast")] == [sees, not sees]


async def test_otherwise_the_table_of_models_says(serve, connect):
    models = connect(
        serve("Hi", kind=AnthropicServer),
        blind=deployment(serve("Hi"), model="openai/gpt-4"),
        unlisted=serve("Hi"),
        only_named_so=deployment(serve("Hi", pages=llama_cpp(False)), model="openai/gpt-4o"),
    )
    roles = ("smart", "blind", "unlisted", "only_named_so")
    assert [(await models.describe(role)).sees_images for role in roles] == [True, False, False, False]
