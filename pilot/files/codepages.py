"""Names the legacy encoding of bytes that are not UTF-8, but only when the evidence is clear.

Statistical detectors always answer, and on short files they answer wrongly. Here an encoding must reproduce
the bytes and give text that reads as its language, and must be the only one to do so.
"""

import codecs
import re
from collections.abc import Callable
from functools import partial

_SAMPLE_CHARACTERS = 2000

_DECLARATION = re.compile(
    rb"""(?mi)^(?:[ \t]*(?:\#|//|/\*|--|;).{0,80}?coding[:=][ \t]*|<\?xml[^>]{0,80}?encoding=["']|@charset[ ]")([\w.-]+)
    |<meta[^>]{0,80}?charset=["']?([\w.-]+)""",
    re.VERBOSE,
)
# These hold no shift state and extend ASCII, so each line can be encoded alone.
_DECLARABLE = ("cp125", "iso8859", "gb", "big5", "euc_", "shift_jis", "cp9", "koi8", "cp866", "cp850", "cp437", "mac-")

_WESTERN_ALPHABETS = ("àâçéèêëîïôùûüœ", "äöüßé", "áéíóúñü", "áàâãçéêíóôõú", "àèéìòù", "åäöé", "åæøé")
_WESTERN_MARKS = "‘’“”„–—…•€£©®™°±×÷§«»¡¿µ²·\xa0"
_COMMON_RUSSIAN = "оеаинтсрвл"
_COMMON_SIMPLIFIED = (
    "的一是不了在人有我他这个们中来上大为和国地到以说时要就出会可也你对生能而子那得于着下自之年过发后作里"
    "用行所然家种事成方多经法如都同现当没动面起看定天分还进好小部其些主理本前开文件数据列表加删除输入返回注释世界，。："
)
_COMMON_TRADITIONAL = (
    "的一是不了在人有我他這個們中來上大為和國地到以說時要就出會可也你對生能而子那得於著下自之年過發後作裡"
    "用行所然家種事成方多經法如都同現當沒動面起看定天分還進好小部其些主理本前開文件數據列表加刪除輸入返回註釋世界，。："
)
_COMMON_KOREAN = "이다는의에을를하고가한지로기서사은도리자수대어시인나들것정합니요세일으해있습만목록추"
_KANA = "".join(map(chr, range(0x3041, 0x30FD)))


def declared(data: bytes) -> str | None:
    """The legacy encoding that a file names for itself, in a coding comment, XML declaration or meta tag."""
    match = _DECLARATION.search(data[:1024])
    if not match or (match[1] and data.count(b"\n", 0, match.start()) > 1):
        return None
    if match[2] and not data[:1024].lstrip().startswith(b"<"):
        return None
    try:
        encoding = codecs.lookup((match[1] or match[2]).decode()).name
    except LookupError:
        return None
    return encoding if encoding.startswith(_DECLARABLE) and lossless(data, encoding) is not None else None


def recognised(data: bytes) -> str | None:
    fitting = [
        encoding
        for encoding, reads_well in _LANGUAGES.items()
        if (text := lossless(data, encoding)) is not None and reads_well(_sample(text))
    ]
    return fitting[0] if len(fitting) == 1 else None


def lossless(data: bytes, encoding: str) -> str | None:
    """The decoded text, if encoding it again gives the same bytes."""
    try:
        text = data.decode(encoding)
        return text if text.encode(encoding) == data else None
    except UnicodeError:
        return None


def _sample(text: str) -> str:
    return " ".join(word for word in text.split(" ") if not word.isascii())[: _SAMPLE_CHARACTERS * 50]


def _foreign(text: str) -> list[str]:
    return [character for character in text if not character.isascii()][:_SAMPLE_CHARACTERS]


def _foreign_words(text: str) -> list[str]:
    return [word for word in re.findall(r"[^\W\d_²]+", text) if not word.isascii()]


def _is_western(text: str) -> bool:
    if re.search("[ÂÃ][\xa0-\xbf]|â€", text):  # UTF-8 with a stray byte in it
        return False
    letters = {character.lower() for character in _foreign(text) if character not in _WESTERN_MARKS}
    accents_are_sparse = all(len(word) == 1 or re.search("[A-Za-z]", word) for word in _foreign_words(text))
    marks_are_sparse = not re.search(r"[^\x00-\x7f]{4}|[A-Za-z][£¿¡±][a-z]", text)
    return accents_are_sparse and marks_are_sparse and any(letters <= set(each) for each in _WESTERN_ALPHABETS)


def _is_russian(text: str) -> bool:
    words = _foreign_words(text)
    letters = "".join(words)
    well_formed = sum(bool(re.fullmatch("[А-ЯЁ]?[а-яё]+|[А-ЯЁ]+", word)) for word in words)
    common = sum(letter in _COMMON_RUSSIAN for letter in letters)
    return len(letters) >= 8 and well_formed >= 0.9 * len(words) and common >= 0.5 * len(letters)


def _is_rich_in(common: str, text: str) -> bool:
    foreign = _foreign(text)
    hits = [character for character in foreign if character in common]
    return len(set(hits)) >= 3 and len(hits) >= 0.25 * len(foreign)


_LANGUAGES: dict[str, Callable[[str], bool]] = {
    "cp1252": _is_western,
    "cp1251": _is_russian,
    "gbk": partial(_is_rich_in, _COMMON_SIMPLIFIED),
    "cp950": partial(_is_rich_in, _COMMON_TRADITIONAL),
    "cp949": partial(_is_rich_in, _COMMON_KOREAN),
    "cp932": partial(_is_rich_in, _KANA),
}
