import html
import re
from xml.etree import ElementTree

import pytest
from rich.cells import cell_len

from dagtui import events as ev
from dagtui.drawing.mermaid import to_mermaid
from dagtui.drawing.plain_text import draw_plan
from dagtui.drawing.svg import to_svg
from dagtui.state import fold
from tests.support.graphs import AWKWARD_TITLES, edges_of, fan, random_plan, step
from tests.support.readback import Drawing

SVG = "{http://www.w3.org/2000/svg}"


def round_of(steps, *events):
    return fold([ev.RunStarted("run", "talk", "Goal"), ev.PlanMade(1, tuple(steps)), *events]).rounds[0]


@pytest.mark.parametrize("title", AWKWARD_TITLES)
def test_a_title_or_an_id_is_only_text_in_mermaid(title):
    first = step(title, title=title)
    head, node, _, edge = to_mermaid([first, step("end", title)]).splitlines()
    label = re.fullmatch(r'    s1\["(.+)"\]', node)[1]
    assert (head, edge) == ("flowchart TD", "    s1 --> s2")
    assert not set(re.sub(r"#\d+;", "", label)) & set('"`<>&#%;$*_[]{}|\\:')
    assert html.unescape(re.sub(r"#(\d+);", r"&#\1;", label)) == first.label


@pytest.mark.parametrize("others", [0, 300], ids=["boxes", "list"])
def test_a_title_or_an_error_is_only_text_in_svg(others):
    steps = [step(f"s{n}", title=title) for n, title in enumerate(AWKWARD_TITLES)]
    steps = [step(s.id, *[f"s{n - 1}"][:n], title=s.title) for n, s in enumerate(steps)]
    failures = (ev.StepCompleted(1, s.id, ev.StepStatus.FAILED, error=s.title) for s in steps)
    picture = ElementTree.fromstring(to_svg(round_of(steps + (fan(others) if others else []), *failures)))
    tags = {element.tag.removeprefix(SVG) for element in picture.iter()}
    assert tags == {"svg", "title", "rect", "text", "g", "path", "circle"}
    titles = [title.text for title in picture.iter(f"{SVG}title")]
    assert titles[1 : len(steps) + 1] == [f"{s.label.replace(chr(0xFFFF), '')}: failed" for s in steps]


@pytest.mark.parametrize("ascii", [False, True])
def test_a_printed_plan_keeps_to_its_width_and_holds_no_control_character(ascii):
    steps = [step(title, title=title) for title in AWKWARD_TITLES]
    for some, width in ((steps[:3], 100), (steps, 60)):
        lines = draw_plan(some, width, ascii=ascii).split("\n")
        assert max(map(cell_len, lines)) <= width
        assert not re.search(r"[\x00-\x1f\x7f-\x9f]", "".join(lines))


def test_a_printed_plan_lists_the_edges_that_it_has_no_room_for():
    steps = random_plan(3, size=30)
    drawn, _, listed = draw_plan(steps, 26).partition("\n\nEdges not drawn:\n")
    sentences = re.findall(r"(n\d+) also needs ((?:n\d+,\s+)*n\d+)", listed)
    missing = {(parent, child) for child, parents in sentences for parent in re.findall(r"n\d+", parents)}
    assert missing
    assert Drawing(drawn.split("\n")).edges_in_gutter() | missing == edges_of(steps)
