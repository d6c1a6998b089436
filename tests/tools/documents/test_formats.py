"""What each format reads as. The conversion runs in this process, which saves starting the worker."""

import io
from pathlib import Path

import pytest

from dagtui.errors import DagtuiError
from dagtui.tools.documents import sheets
from dagtui.tools.documents.worker import convert
from tests.support.documents import pdf, pdf_of_objects, word, workbook

SAMPLES = Path(__file__).with_name("samples")
HELVETICA = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"


def sample(name):
    return convert((SAMPLES / name).read_bytes())


@pytest.mark.parametrize("name", ["report.docx", "report.odt"])
def test_a_report_keeps_its_meaning(name):
    document = sample(name)
    for text in (
        "# 분기 보고서",
        "We made 10⁶ litres of H₂O on 5 m².",
        "The price is ~~100 90~~ 80.",
        "Pay within sixty days.",
        "Plain user_name, 2*3 < 7 and [x] stay.[Hidden: Unseen words]",
        "3. Third",
        "a) Inner",
        "4. Fourth",
        "[Comment by Editor: Check this figure.] in May.",
        "| Total |  | 99 |\n| Seoul | a\\|b | 1 |\n|  | in1 / in2 | 2 |",
        "Boxed remark",
        "[Header: Confidential draft]",
        "[Footer: Sales office]",
        "[^1]: Before tax.",
    ):
        assert text in document.text
    assert document.notes == ("Tracked changes are shown as if they were accepted.", "Left out: 1 picture.")


def test_equations_and_a_superscript_in_several_runs():
    raised = '<w:r><w:rPr><w:vertAlign w:val="superscript"/></w:rPr><w:t>{}</w:t></w:r>'.format
    half = "<m:f><m:num><m:r><m:t>a</m:t></m:r></m:num><m:den><m:r><m:t>b</m:t></m:r></m:den></m:f>"
    runs = f"<w:r><w:t>C:\\temp x</w:t></w:r>{raised('n')}{raised('+1')}<m:oMath>{half}</m:oMath>"
    assert convert(word(f"<w:p>{runs}</w:p>")).text == "C:\\temp x^(n+1)$\\frac{a}{b}$"


def test_an_old_word_file_names_what_it_loses():
    document = sample("report.doc")
    assert "| Total |  | 99 |" in document.text
    assert "comments, headers and footers. Superscripts" in document.notes[0]


@pytest.mark.parametrize("name", ["sales.xlsx", "sales.xls", "sales.ods"])
def test_a_workbook_has_its_sheets_by_name_and_numbers_as_shown(name):
    document = sample(name)
    assert document.text.startswith("## 매출\n")
    for shown in ("12.5%", "₩1,234,567", "01234", "2024-03-01", "0.3", "#DIV/0!", "Total |  | 99"):
        assert f"| {shown} |" in document.text
    assert ("does not show: 매출!B10." in " ".join(document.notes)) == (name == "sales.xlsx")
    if name == "sales.xls":
        assert document.text.endswith("## Workings\n\n[Hidden, and left out.]")
        assert "hidden rows and columns" in document.notes[0]
    else:
        assert "| ~~struck~~ |" in document.text and "| 10⁶ ~~old~~ |" in document.text
        for hidden in ("hidden row", "hidden column", "## Workings (hidden)", "hidden sheet"):
            assert hidden in document.text


def test_a_lone_sheet_is_named_and_a_formula_without_a_result_is_shown():
    text = convert(workbook('<row r="1"><c r="A1"><v>2</v></c><c r="B1"><f>A1*2</f><v/></c></row>')).text
    assert text.startswith("## Data\n") and "| 2 | =A1*2 |" in text


@pytest.mark.parametrize(
    ("number", "code"),
    [(31, ""), (55, ""), (176, 'yyyy"년" m"월" d"일" aaaa'), (176, '[$-411]ggge"年"m"月"d"日"')],
)
def test_an_east_asian_date_is_a_date(number, code):
    written = f"<numFmts><numFmt numFmtId='176' formatCode='{code or 0}'/></numFmts>"
    styles = f'{written}<cellXfs><xf numFmtId="0"/><xf numFmtId="{number}"/></cellXfs>'
    assert (
        "| 2024-03-01 |"
        in convert(workbook('<row r="1"><c r="A1" s="1"><v>45352</v></c></row>', styles)).text
    )


@pytest.mark.parametrize("rows_at_once", [1, 500])
def test_a_large_workbook_gives_stored_values_and_says_so(monkeypatch, rows_at_once):
    monkeypatch.setattr(sheets, "_ROWS_AT_ONCE", rows_at_once)
    monkeypatch.setattr(sheets, "LARGEST_FORMATTED", 0)
    document = sample("sales.xlsx")
    for stored in ("0.125", "1234567", "2024-03-01", "0.3", "Total |  | 99", "a\\|b", "hidden sheet"):
        assert f"| {stored} |" in document.text
    assert document.notes[0] == sheets.UNFORMATTED


@pytest.mark.parametrize("name", ["talk.pptx", "talk.odp"])
def test_slides_are_numbered(name):
    text = sample(name).text.replace("\n\n", "\n")
    text = text.replace("## [Slide", "[Slide")
    assert text.startswith("[Slide 1]\n사업 계획\nReach 10⁶ users\n> Speak slowly.\n[Slide 2]\n")
    assert text.endswith("| Total |  | 99 |\n[Slide 3, hidden]\nSpare slide")


def test_a_hangul_document():
    from hwpx import HwpxDocument

    written = HwpxDocument.new()
    written.add_paragraph("회의록")
    written.add_table(1, 3).set_cell_text(0, 2, "99")
    written.save_to_stream(file := io.BytesIO())
    document = convert(file.getvalue())
    assert document.text.startswith("회의록\n\n|  |  | 99 |") and "Left out" in document.notes[0]


def test_a_pdf_keeps_superscripts_and_names_what_is_not_text():
    document = sample("report.pdf")
    assert "분기 보고서\nWe made 10⁶ litres of H₂O on 5 m²." in document.text
    assert "strike-through" in document.notes[0] and "pictures (page 1)" in document.notes[0]


def test_a_pdf_keeps_negative_exponents_and_ranges():
    raised = (
        "BT /F 12 Tf 20 200 Td (10) Tj 4 Ts (-3) Tj 0 Ts ( to 10) Tj 4 Ts (6) Tj 0 Ts (-10) Tj 4 Ts (8) Tj"
    )
    content = f"{raised} 0 Ts ( on 2024-03-01) Tj ET"
    assert convert(pdf_of_objects(HELVETICA, content)).text.endswith("10⁻³ to 10⁶-10⁸ on 2024-03-01")


def test_numbers_in_turned_text_are_not_superscripts():
    turned = pdf_of_objects(HELVETICA, "BT /F 12 Tf 0 1 -1 0 99 20 Tm (2024 A4) Tj ET")
    assert convert(turned).text == "[Page 1]\n2024 A4"


def test_a_page_with_no_text_is_pointed_out():
    document = convert(pdf("One", "", "", "Four"))
    assert "[Page 3]\n[This page has no text. It may be a scan.]\n\n[Page 4]\nFour" in document.text
    assert document.notes == ("There is no text on pages 2-3; a scan needs OCR.",)


@pytest.mark.parametrize("catalog", ["/AcroForm<</Fields[5 0 R]>>", ""], ids=["form", "merged"])
def test_a_filled_form_gives_its_values_and_comments(catalog):
    name = "\ufeff김철수".encode("utf-16-be").hex()
    field = f"<</Type/Annot/Subtype/Widget/FT/Tx/T(name)/V<{name}>/Rect[80 190 200 210]>>"
    comment = "<</Type/Annot/Subtype/Text/Contents(Sign here)/Rect[0 0 9 9]>>"
    page, content = f"{HELVETICA}/Annots[5 0 R 6 0 R]", "BT /F 12 Tf 20 200 Td (Name:) Tj ET"
    text = convert(pdf_of_objects(page, content, field, comment, catalog=catalog)).text
    assert text == "[Page 1]\nName:\n[Field name: 김철수]\n[Comment: Sign here]"


def test_a_korean_pdf_in_a_predefined_encoding():
    letters = "/CIDSystemInfo<</Registry(Adobe)/Ordering(Korea1)/Supplement 1>>"
    descendant = f"<</Type/Font/Subtype/CIDFontType0/BaseFont/HYSMyeongJo-Medium{letters}>>"
    font = (
        "<</Type/Font/Subtype/Type0/BaseFont/HYSMyeongJo-Medium/Encoding/KSCms-UHC-H/DescendantFonts[6 0 R]>>"
    )
    content = f"BT /F 12 Tf 20 200 Td <{'한글 똠방각하'.encode('cp949').hex()}> Tj ET"
    page = "/Resources<</Font<</F 5 0 R>>>>"
    assert convert(pdf_of_objects(page, content, font, descendant)).text == "[Page 1]\n한글 똠방각하"


def test_a_document_past_the_expanded_size_is_refused_unread():
    with pytest.raises(DagtuiError, match="expands to 42 MB, and the limit is 40 MB"):
        convert(word("<w:p/>" * 7_000_000))
