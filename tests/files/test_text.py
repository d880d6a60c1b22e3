import pytest
from hypothesis import given
from hypothesis import strategies as st

from pilot.base.errors import UsageError
from pilot.files.file import File
from pilot.files.text import MAX_DOCUMENT_BYTES, NotText, decode, decode_document, decode_leniently, readable

PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01"
UNICODE = ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]


@pytest.mark.parametrize("encoding", UNICODE)
@pytest.mark.parametrize("bom", ["", "\ufeff"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("text", ["A to-do list\nwith tags\n", "Список дел 🙂\n", "一个待办事项列表\n"])
def test_documents_read_the_same_however_saved(encoding, bom, end, text):
    assert decode_document((bom + text.replace("\n", end)).encode(encoding), "app.txt") == text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("# café crème\nx = 1\n", "latin-1"),
        ("Größe ändern – “schnell”, 5 €\n", "cp1252"),
        ("¿Cuántos años?\n", "cp1252"),
        ("Приложение для списка дел\n", "cp1251"),
        ("# 这是一个注释\nx = 1\n", "gbk"),
        ("這是一個待辦事項列表\n", "big5"),
        ("これはメモのアプリです\n", "shift_jis"),
        ("할 일 목록을 만들어 주세요\n", "euc_kr"),
        ("# -*- coding: koi8-r -*-\nx = 'да'\n", "koi8-r"),
        ('<?xml version="1.0" encoding="ISO-8859-2"?>\n<a>Łódź</a>\n', "iso8859-2"),
        ('<html><meta charset="windows-1253">Γειά\n', "cp1253"),
    ],
)
def test_legacy_encodings_are_read_where_certain(text, encoding):
    data = text.encode(encoding)
    assert (decode(data).content, decode(data).encode()) == (text, data)
    assert decode_document(data, "app.txt") == text


@pytest.mark.parametrize(
    "data",
    [
        "Zażółć gęślą jaźń\n".encode("cp1250"),
        "Příliš žluťoučký kůň\n".encode("cp1250"),
        "Μια λίστα με εργασίες\n".encode("cp1253"),
        "רשימת משימות פשוטה\n".encode("cp1255"),
        "Приложение для списка дел\n".encode("koi8-r"),
        "Görev listesi oluştur, ağaç\n".encode("cp1254"),
        "café ".encode() + b"\xe9\n",
    ],
)
def test_uncertain_encodings_are_named_not_guessed(data):
    with pytest.raises(NotText, match="not UTF-8"):
        decode(data)
    with pytest.raises(UsageError, match=r"app\.txt is not UTF-8 \(byte 0x.. on line 1\)"):
        decode_document(data, "app.txt")
    assert "\\x" in readable(File(data))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (PNG, "binary"),
        (b"%PDF-1.7\n", "PDF"),
        (b"PK\x03\x04\0", "Word"),
        (b"{\\rtf1 hello}", "RTF"),
        ("hello".encode("utf-16")[:-1], "cut off"),
        (b"x" * (MAX_DOCUMENT_BYTES + 1), "larger"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_documents_are_refused_with_the_cause(data, cause):
    with pytest.raises(UsageError, match=rf"app\.txt .*{cause}"):
        decode_document(data, "app.txt")


def test_readable():
    assert readable(File(b"\xef\xbb\xbfa\r\nb\n")) == "a\nb\n"
    assert readable(File(b"")) == ""
    assert readable(File(b"../x", "link")) == "Symbolic link to ../x\n"
    assert [readable(file) for file in (None, File(PNG), File(bytes(64)))] == [None] * 3


@given(st.sampled_from([b"", b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff", b"# coding: cp932\n"]), st.binary())
def test_whatever_decodes_encodes_back(start, rest):
    text = decode_leniently(start + rest)
    assert text is None or text.encode() == start + rest
