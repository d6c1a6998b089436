import pytest

from dagtui.encoding import decode
from dagtui.engine.surroundings.instructions import in_folder
from dagtui.session.attachments import read_attachment
from dagtui.workspace.diffs import diff

KOREAN = "이름,금액\r\n똠방각하,1000\r\n김철수,30\r\n"
WESTERN = "name;price\r\nJosé Müller;3,50 €\r\nSão Paulo;£1000\r\n"
SAVED = [
    (KOREAN, "cp949"),
    ("id,name\r\n1000,홍길동\r\n", "cp949"),
    (WESTERN, "cp1252"),
    ("名前,表\r\n田中,1000\r\n鈴木,25\r\n", "cp932"),
    ("姓名,年龄\r\n张三,1000\r\n李四,25\r\n", "gbk"),
    ("Имя,Город\r\nИван,Москва 1000\r\n", "cp1251"),
    ("\ufeff" + KOREAN, "utf-16-le"),
    ("\ufeff" + KOREAN, "utf-16-be"),
    (WESTERN, "utf-16-le"),
    ("\ufeff" + KOREAN, "utf-32-le"),
]


@pytest.mark.parametrize(("text", "encoding"), SAVED, ids=[encoding for _, encoding in SAVED])
async def test_a_file_is_read_as_its_text_and_changed_in_its_encoding(bench, text, encoding):
    path, plain = bench.put("f.csv", text.encode(encoding)), text.lstrip("\ufeff").replace("\r\n", "\n")
    assert (await bench.says("read_file", path="f.csv")).startswith(f"{plain}\n[This file is not UTF-8")
    assert read_attachment(bench.workspace, "f.csv").content.startswith(plain)
    await bench.says("write_file", path="f.csv", content=plain * 2)
    assert path.read_bytes() == (text + text.lstrip("\ufeff")).encode(encoding)
    await bench.says("edit_file", path="f.csv", old=plain * 2, new=plain.replace("1000", "7"))
    assert path.read_bytes() == text.replace("1000", "7").encode(encoding)


def test_one_korean_row_among_thousands_decides_the_encoding():
    text = "1,abc\n" * 50_000 + "2,서울특별시 강남구\n"
    assert decode(text.encode("cp949")) == text


async def test_a_bad_byte_does_not_make_utf8_another_encoding(bench):
    path = bench.put("log", "서버를 시작합니다\n".encode() + b"\xed\n")
    assert (await bench.says("read_file", path="log")).startswith("서버를 시작합니다\n\ufffd\n\n[Some bytes")
    assert "would lose them" in await bench.refuses("write_file", path="log", content="x")
    await bench.says("edit_file", path="log", old="시작", new="종료")
    assert path.read_bytes() == "서버를 종료합니다\n".encode() + b"\xed\n"


async def test_an_edit_never_damages_the_encoding(bench):
    western = bench.put("western", WESTERN.encode("cp1252"))
    assert "cp1252, which has no 한 (U+D55C)" in await bench.refuses(
        "edit_file", path="western", old="José", new="한"
    )
    assert western.read_bytes() == WESTERN.encode("cp1252")
    bench.put("japanese", "これは表です\n".encode("cp932"))  # The second byte of 表 is that of a backslash.
    assert "not found" in await bench.refuses("edit_file", path="japanese", old="\\", new="/")


@pytest.mark.parametrize("encoding", ["cp949", "utf-16"])
def test_diffs_and_instructions_are_read_alike(tmp_path, encoding):
    before, after = KOREAN.encode(encoding), KOREAN.replace("김철수", "이영희").encode(encoding)
    assert diff("f", before, after).text.endswith("-김철수,30\n+이영희,30\n")
    (tmp_path / "AGENTS.md").write_bytes("항상 한국어로 답하세요\r\n".encode(encoding))
    assert in_folder(tmp_path, None).text == "항상 한국어로 답하세요"


@pytest.mark.parametrize(
    ("name", "way"),
    [("report.docx", "python-docx"), ("a.XLSX", ".csv"), ("a.pdf", "pandoc"), ("a.png", "a program")],
)
async def test_text_is_not_written_under_the_name_of_another_format(bench, name, way):
    assert way in await bench.refuses("write_file", path=name, content="text")
    assert not (bench.workspace / name).exists()


async def test_a_commands_output_is_read_line_by_line_in_its_encoding(bench):
    bench.put("old.csv", "이름,금액\n김철수,100\n".encode("cp949"))
    bench.put("new.csv", "이영희,200\n")
    assert (
        await bench.says("run_command", command="cat old.csv new.csv") == "이름,금액\n김철수,100\n이영희,200"
    )
    assert await bench.says("run_command", command="head -c 2 new.csv") == "\ufffd"


@pytest.mark.parametrize("rows", [1, 300])
@pytest.mark.parametrize(
    ("words", "encoding"),
    [
        *((words, "cp949") for words in ("남 여", "원", "예 아니오", "합격 불합격", "홍길동")),
        *((words, "cp1252") for words in ("µg ±", "°C", "½ × m²", "§ ©", "\x1b[31mcafé\x1b[0m")),
        ("はい いいえ", "cp932"),
        ("да нет", "cp1251"),
    ],
)
def test_a_table_with_few_words_outside_ascii_is_read_rightly(words, encoding, rows):
    text = "id,value\n" + "".join(f"{n},{n * 7} {word}\n" for n in range(rows) for word in words.split())
    assert decode(text.encode(encoding)) == text
