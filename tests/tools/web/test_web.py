import gzip
import json

import pytest

from dagtui.events import Choice
from dagtui.tools.web.download import Target
from tests.support.documents import pdf
from tests.support.site import ARTICLE, serving


@pytest.fixture
def site():
    with serving() as site:
        yield site


@pytest.fixture
def bench(make):
    return make(allow=("fetch_url:127.0.0.1",))


async def test_a_page_comes_as_its_main_text_with_its_source(bench, site):
    page = site.add("/tides", ARTICLE.encode("euc-kr"), "text/html; charset=euc-kr")
    result = await bench.call("fetch_url", url=site.add("/old", status=301, Location="/tides"))
    assert result.output.startswith("# Tides at Incheon")
    assert "인천" in result.output
    assert f"[tide tables]({site.address('/tables')})" in result.output
    assert "newsletter" not in result.output
    assert result.sources == (page,)


async def test_other_kinds_of_content(bench, site):
    for body, kind, text in [
        ('{"도시": 1}', "application/json", '{"도시": 1}'),
        (pdf("Tides"), "application/octet-stream", "[Page 1]\nTides"),
        ("<p>Short.</p>", "text/html", "Short."),
        ("plain", "text/plain; charset=unheard-of", "plain"),
    ]:
        assert await bench.says("fetch_url", url=site.add("/", body, kind)) == text


async def test_a_long_page_says_how_to_read_on(make, site):
    bench, url = make(allow=("fetch_url:127.*",), limit=1000), site.add("/", "a" * 750 + "rest", "text/plain")
    assert (await bench.says("fetch_url", url=url)).endswith("offset=750.]")
    assert await bench.says("fetch_url", url=url, offset=750) == "rest"


async def test_faults_are_named(bench, site):
    for url, said in [
        (site.address("/nothing"), "404"),
        (site.add("/loop", status=302, Location="/loop"), "redirects more than"),
        (site.add("/file", status=302, Location="file:///notes.txt"), "not an http"),
        (site.add("/image", b"\x89PNG\0", "image/png"), "not text"),
        (site.add("/said-big", Content_Length="20000001"), "20 MB"),
        (site.add("/packed", gzip.compress(bytes(21_000_000), 1), Content_Encoding="gzip"), "20 MB"),
        (site.add("/cut", "x", Content_Length="9"), "could not be fetched"),
        ("http://", "not an http"),
    ]:
        assert said in await bench.refuses("fetch_url", url=url)


async def test_loopback_asks_in_every_mode_and_after_redirects(make, bench, site):
    page = site.add("/", "x", "text/plain")
    assert "--allow fetch_url:127.0.0.1" in await make(allow=("fetch_url",)).refuses("fetch_url", url=page)
    assert site.requests == []
    hop = site.add("/hop", status=302, Location=site.address("/", host="localhost"))
    assert "--allow fetch_url:localhost" in await bench.refuses("fetch_url", url=hop)
    assert site.requests == [("127.0.0.1", "/hop")]


async def test_a_name_is_judged_by_the_address_that_is_then_used(make, site, monkeypatch):
    monkeypatch.setattr(Target, "addresses", lambda _: ["127.0.0.1"])
    site.add("/", "x", "text/plain")
    bench = make(interactive=True)
    task, question = await bench.asking("fetch_url", url=site.address("/", host="wiki.invalid"))
    assert question.why == "wiki.invalid is a loopback or private address."
    bench.answer(question, Choice.ONCE)
    assert (await task).output == "x"
    assert site.requests == [("wiki.invalid", "/")]


async def test_searxng(make, site):
    bench = make(searxng_url=site.address("/"))
    assert "searxng_url" in await bench.refuses("web_search", query="tides")
    hits = [{"url": "https://a.invalid/", "title": "Tides", "content": "Nine\nmetres"}, {"url": "b"}]
    site.add("/search", json.dumps({"results": hits}), "application/json")
    result = await bench.call("web_search", query="a&b")
    assert result.output == "Tides\nhttps://a.invalid/\nNine metres\n\nb"
    assert result.sources == ("https://a.invalid/", "b")
    assert site.requests[-1][1] == "/search?q=a%26b&format=json"


async def test_ddgs_is_the_default(bench, monkeypatch):
    from ddgs.ddgs import DDGS

    rows = [{"title": "Tides", "href": "https://a.invalid/", "body": "Nine metres"}]
    monkeypatch.setattr("ddgs.DDGS", type("Offline", (DDGS,), {"text": lambda *_, **__: rows}))
    assert await bench.says("web_search", query="tides") == "Tides\nhttps://a.invalid/\nNine metres"
