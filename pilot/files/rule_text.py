"""Reads the lines of an ignore file, however it was saved."""

import os
import unicodedata

from pilot.files import codepages
from pilot.files.text import decode_leniently

_CODE_PAGES = (
    *(f"cp{number}" for number in (*range(1250, 1258), 850, 866, 874, 932, 936, 949, 950)),
    *("iso8859-2", "mac-roman", "koi8-r", "euc-jp"),
)


def rule_lines(data: bytes) -> list[str]:
    """A few names are too little to tell a code page by, and a wrong guess would uncover what the user hid.

    So a doubtful line comes once for each way of reading it. The wrong readings name no file.
    """
    readings = (reading for line in _lines(data) for reading in _readings(line))
    # One system stores é as one character, and another as two.
    forms = ([line, unicodedata.normalize("NFC", line), unicodedata.normalize("NFD", line)] for line in readings)
    return [form for each in forms for form in dict.fromkeys(each)]


def _lines(data: bytes) -> list[bytes]:
    if b"\0" not in data:
        return data.splitlines()
    whole = decode_leniently(data)
    # PowerShell's `>>` appends UTF-16 to a file of any encoding.
    narrow = b"" if whole and whole.bom else data[: data.rfind(b"\n", 0, max(data.index(b"\0") - 1, 0)) + 1]
    wide = decode_leniently(data[len(narrow) :])
    if wide is None:
        return data.replace(b"\0", b"").removeprefix(b"\xff\xfe").splitlines()
    return (narrow + wide.content.encode()).splitlines()


def _readings(line: bytes) -> list[str]:
    if (text := codepages.lossless(line, "utf-8")) is not None:
        return [text.removeprefix("\ufeff")]
    texts = (codepages.lossless(line, encoding) for encoding in _CODE_PAGES)
    return list(dict.fromkeys([os.fsdecode(line), *filter(None, texts)]))
