"""The smallest PDF files, Word files and workbooks that real readers open."""

import io
import zipfile

from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

_SCHEMAS = "http://schemas.openxmlformats.org"
_RELATIONS = f"{_SCHEMAS}/officeDocument/2006/relationships"


def pdf(*pages, password=None, size=12):
    def names(**entries):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})

    font = names(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    writer, file = PdfWriter(), io.BytesIO()
    for text in pages:
        page, content = writer.add_blank_page(300, 300), DecodedStreamObject()
        content.set_data(f"BT /F1 {size} Tf 20 200 Td ({text}) Tj ET".encode())
        page[NameObject("/Resources")] = names(Font=names(F1=font))
        page.replace_contents(content)
    if password:
        writer.encrypt(password)
    writer.write(file)
    return file.getvalue()


def pdf_of_objects(page, content, *more, catalog=""):
    """One page, written out by hand. `more` are the objects from number 5 on."""
    objects = [
        f"<</Type/Catalog/Pages 2 0 R{catalog}>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 300 300]/Contents 4 0 R{page}>>",
        f"<</Length {len(content)}>>stream\n{content}\nendstream",
        *more,
    ]
    body = "".join(f"{number} 0 obj{each}\nendobj\n" for number, each in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF".encode()


def paragraph(words):
    return f"<w:p><w:r><w:t>{words}</w:t></w:r></w:p>"


def word(body, **parts):
    """`parts` are the contents of others, such as styles or header1."""
    document = (
        f'<w:document xmlns:w="{_SCHEMAS}/wordprocessingml/2006/main" '
        f'xmlns:m="{_SCHEMAS}/officeDocument/2006/math"><w:body>{body}</w:body></w:document>'
    )
    w = f'xmlns:w="{_SCHEMAS}/wordprocessingml/2006/main"'
    others = {f"word/{name}.xml": f"<w:{name} {w}>{xml}</w:{name}>" for name, xml in parts.items()}
    return _package("word/document.xml", {"word/document.xml": document} | others)


def workbook(rows, styles='<cellXfs><xf numFmtId="0"/><xf numFmtId="14"/></cellXfs>'):
    """One sheet named Data, whose `rows` are XML. Cells of style 1 are dates."""
    main = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main"'
    sheets = f'<sheets><sheet name="Data" sheetId="1" r:id="worksheet" xmlns:r="{_RELATIONS}"/></sheets>'
    parts = {
        "xl/workbook.xml": f"<workbook {main}>{sheets}</workbook>",
        "xl/_rels/workbook.xml.rels": _relationships(worksheet="worksheets/sheet1.xml", styles="styles.xml"),
        "xl/styles.xml": f"<styleSheet {main}>{styles}</styleSheet>",
        "xl/worksheets/sheet1.xml": f"<worksheet {main}><sheetData>{rows}</sheetData></worksheet>",
    }
    return _package("xl/workbook.xml", parts)


def _relationships(**targets):
    links = (f'<Relationship Id="{k}" Type="{_RELATIONS}/{k}" Target="{to}"/>' for k, to in targets.items())
    return f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">{"".join(links)}</Relationships>'


def _package(main, parts):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("[Content_Types].xml", f'<Types xmlns="{_SCHEMAS}/package/2006/content-types"/>')
        archive.writestr("_rels/.rels", _relationships(officeDocument=main))
        for name, text in parts.items():
            archive.writestr(name, text)
    return file.getvalue()
