"""What Word stores as something other than text, and a reader would silently lose."""

import pytest

from dagtui.errors import DagtuiError
from dagtui.tools.documents.worker import convert
from tests.support.documents import word


def run(text, font=""):
    return f'<w:r><w:rPr>{font}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def field(data):
    begin = f'<w:r><w:fldChar w:fldCharType="begin"><w:ffData>{data}</w:ffData></w:fldChar></w:r>'
    return f'{begin}<w:r><w:fldChar w:fldCharType="end"/></w:r>'


@pytest.mark.parametrize(
    ("middle", "shown"),
    [
        ('<w:r><w:sym w:font="Symbol" w:char="F06D"/></w:r>', "μ"),
        (run("m", '<w:rFonts w:ascii="Symbol"/>'), "μ"),
        ('<w:r><w:sym w:font="Wingdings" w:char="F0FE"/></w:r>', "☑"),
        ('<w:r><w:sym w:font="Wingdings 2" w:char="F052"/></w:r>', "[Wingdings 2 52]"),
        ("<w:r><w:noBreakHyphen/></w:r>", "-"),
        (run("6", '<w:position w:val="8"/>'), "⁶"),
        (run("6", '<w:position w:val="1"/>'), "6"),
        (
            f"<w:r><w:ruby><w:rt>{run('한')}</w:rt><w:rubyBase>{run('漢')}</w:rubyBase></w:ruby></w:r>",
            "漢(한)",
        ),
        (field('<w:checkBox><w:default w:val="0"/><w:checked/></w:checkBox>'), "☑"),
        (field('<w:checkBox><w:default w:val="1"/><w:checked w:val="0"/></w:checkBox>'), "☐"),
        (
            field(
                '<w:ddList><w:result w:val="1"/><w:listEntry w:val="N"/><w:listEntry w:val="Y"/></w:ddList>'
            ),
            "Y",
        ),
    ],
)
def test_what_is_not_stored_as_text_reads_as_it_is_shown(middle, shown):
    assert convert(word(f"<w:p>{run('5')}{middle}{run('g')}</w:p>")).text == f"5{shown}g"


def test_a_paragraph_is_hidden_by_the_style_that_its_own_is_based_on():
    styles = (
        '<w:style w:styleId="Unseen"><w:rPr><w:vanish/></w:rPr></w:style>'
        '<w:style w:styleId="Answer"><w:basedOn w:val="Unseen"/></w:style>'
    )
    body = '<w:p><w:pPr><w:pStyle w:val="Answer"/></w:pPr><w:r><w:t>42</w:t></w:r></w:p>'
    assert convert(word(body, styles=styles)).text == "[Hidden: 42]"


def test_a_header_keeps_its_superscripts_and_strike_through():
    header = run("m") + run("2", '<w:vertAlign w:val="superscript"/>') + run(" Draft", "<w:strike/>")
    text = convert(word(f"<w:p>{run('Body')}</w:p>", header1=f"<w:p>{header}</w:p>")).text
    assert text.endswith("[Header: m² ~~Draft~~]")


def test_too_many_elements_are_refused_unparsed(monkeypatch):
    monkeypatch.setattr("dagtui.tools.documents.office.MOST_ELEMENTS", 100)
    with pytest.raises(DagtuiError, match="has 202 XML elements, and the limit is 100"):
        convert(word("<w:p/>" * 200))
