"""The links between the README, the manual and the rest of the repository."""

import re
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
MANUAL = sorted((ROOT / "docs").glob("*.md"))


def parse(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def links(page):
    """Give the file and the anchor of each relative link and image."""
    for token in (child for block in parse(page) for child in block.children or ()):
        if address := token.attrGet("href") or token.attrGet("src"):
            parts = urlsplit(address)
            if not parts.scheme:
                file = page.parent / unquote(parts.path) if parts.path else page
                yield file.resolve(), unquote(parts.fragment)


def anchors(page):
    """Give the anchors that GitHub makes of a page's headings."""
    for opening, heading in pairwise(parse(page)):
        if opening.type == "heading_open":
            text = "".join(child.content for child in heading.children)
            yield re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")


@pytest.mark.parametrize("page", [*sorted(ROOT.glob("*.md")), *MANUAL], ids=lambda page: page.name)
def test_every_relative_link_and_anchor_resolves(page):
    broken = [
        (file.name, anchor)
        for file, anchor in set(links(page))
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert broken == []


def test_the_readme_links_every_page_of_the_manual():
    linked = {file for file, _ in links(ROOT / "README.md")}
    assert [page.name for page in MANUAL if page.resolve() not in linked] == []
