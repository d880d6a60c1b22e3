"""Bytes to text and back, without loss."""

import codecs
import re
from dataclasses import dataclass

from pilot.base.errors import Refused, UsageError
from pilot.files import codepages
from pilot.files.file import File

MAX_EDIT_BYTES = 5_000_000
MAX_REPLY_CHARACTERS = 2_000_000
MAX_DOCUMENT_BYTES = 2_000_000

UNKNOWN = "unknown"
"""The encoding of text that is not UTF-8 and cannot be named. Its odd bytes are carried as lone surrogates."""

# UTF-32's little-endian mark starts with UTF-16's, so it comes first.
_MARKS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_CONTROL_BYTES = bytes([*range(1, 7), *range(14, 26), *range(28, 32)])
_CONTROL = re.compile("[\x00-\x06\x0e-\x19\x1c-\x1f]")
_ODD_BYTE = re.compile("[\udc80-\udcff]")
_DOCUMENT_FORMATS = {
    b"%PDF-": "a PDF",
    b"PK\x03\x04": "a Word document or another zip archive",
    b"\xd0\xcf\x11\xe0": "an Office document",
    b"{\\rtf": "rich text (RTF)",
    b"\x1f\x8b": "compressed",
}


class NotText(Refused):
    """The bytes are binary, or in an encoding that an edit could damage."""


@dataclass(frozen=True, slots=True)
class Text:
    content: str
    """With its own line ends, and without the byte-order mark."""
    encoding: str = "utf-8"
    bom: bytes = b""

    def encode(self, content: str | None = None) -> bytes:
        """The original bytes, or other `content` saved the same way."""
        content = self.content if content is None else content
        try:
            if self.encoding == UNKNOWN:
                return self.bom + content.encode("utf-8", "surrogateescape")
            return self.bom + content.encode(self.encoding)
        except UnicodeEncodeError as error:
            raise Refused(
                f"The file is saved as {self.encoding}, which cannot hold {content[error.start]!r}. "
                "Use an escape sequence or another character."
            ) from None


def decode(data: bytes) -> Text:
    text = decode_leniently(data)
    if text is None:
        raise NotText("The file is binary (it holds NUL or control bytes), so it cannot be read or edited as text.")
    if text.encoding == UNKNOWN:
        raise NotText(
            f"The file is not UTF-8 ({_first_odd_byte(text)}) and its encoding is uncertain, so an edit could "
            "damage it. Leave it alone, or ask the user to convert it to UTF-8."
        )
    return text


def decode_leniently(data: bytes) -> Text | None:
    """Like `decode`, but an uncertain encoding is `UNKNOWN` and binary data is None."""
    for bom, encoding in _MARKS:
        if data.startswith(bom):
            content = codepages.lossless(data[len(bom) :], encoding)
            if content is not None and "\0" not in content:
                return Text(content, encoding, bom)
    if b"\0" in data:
        return _unmarked_wide_text(data)
    utf8 = codepages.lossless(data, "utf-8")
    if utf8 is not None:
        return Text(utf8, (utf8.isascii() and codepages.declared(data)) or "utf-8")
    if (len(data) - len(data.translate(None, _CONTROL_BYTES))) * 100 > len(data):
        return None
    legacy = codepages.declared(data) or codepages.recognised(data)
    return Text(data.decode(legacy), legacy) if legacy else as_unknown(data)


def as_unknown(data: bytes) -> Text:
    return Text(data.decode("utf-8", "surrogateescape"), UNKNOWN)


def readable(file: File | None) -> str | None:
    """The file as a model or a person should see it. Bytes of an uncertain encoding appear as escapes."""
    if file is None:
        return None
    if file.mode == "link":
        return f"Symbolic link to {file.data.decode('utf-8', 'backslashreplace')}\n"
    text = decode_leniently(file.data)
    return None if text is None else escape_odd_bytes(with_lf(text.content))


def decode_document(data: bytes, name: str) -> str:
    """A description or settings file, however it was saved, with LF line ends."""
    if len(data) > MAX_DOCUMENT_BYTES:
        raise UsageError(f"{name} is larger than {MAX_DOCUMENT_BYTES:,} bytes. Check that it is the right file.")
    for start, format_name in _DOCUMENT_FORMATS.items():
        if data.startswith(start):
            raise UsageError(f"{name} is {format_name}, not plain text. Save it as plain text in UTF-8.")
    text = decode_leniently(data)
    if text is None:
        cause = "holds binary data (NUL or control bytes)"
        if data.startswith(tuple(bom for bom, _ in _MARKS)):
            cause = "is damaged or cut off"
        raise UsageError(f"{name} {cause}. Save it as plain text in UTF-8.")
    if text.encoding == UNKNOWN:
        raise UsageError(
            f"{name} is not UTF-8 ({_first_odd_byte(text)}) and its encoding is uncertain. Save it as UTF-8."
        )
    # Joined files have marks in the middle; DOS tools end a file with Ctrl-Z.
    content = text.content.replace("\ufeff", "").removesuffix("\x1a")
    return re.sub("\r{0,2}\n|[\r\x85\u2028\u2029]", "\n", content)


def split_lines(content: str) -> list[str]:
    """Lines with their ends. As in git, LF ends a line; CR alone does only where there is no LF."""
    end = "\n" if "\n" in content else "\r"
    *ended, last = content.split(end)
    return [line + end for line in ended] + ([last] if last else [])


def without_end(line: str) -> str:
    return line.rstrip("\r\n")


def end_of(line: str) -> str:
    return line[len(without_end(line)) :]


def with_lf(content: str) -> str:
    if "\r" not in content:
        return content
    return "".join(without_end(line) + "\n" if end_of(line) else line for line in split_lines(content))


def escape_odd_bytes(content: str) -> str:
    return _ODD_BYTE.sub(lambda odd: f"\\x{ord(odd[0]) - 0xDC00:02x}", content)


def _unmarked_wide_text(data: bytes) -> Text | None:
    """UTF-16 or UTF-32 without a mark shows itself by spaces and line ends that decode in one byte order only."""
    candidates = []
    for _, encoding in _MARKS[1:]:
        content = codepages.lossless(data, encoding)
        if content is None or len(content) < 3 or _CONTROL.search(content):
            continue
        sample = content[:2000]
        plain = sum(character.isascii() for character in sample)
        printable = all(c.isprintable() or c.isspace() or c in "\u200c\u200d\u200e\u200f" for c in sample)
        if printable and (plain == len(sample) or re.search("[ \r\n]", sample)):
            candidates.append((plain, encoding, content))
    if not candidates:
        return None
    _, encoding, content = max(candidates)
    return Text(content, encoding)


def _first_odd_byte(text: Text) -> str:
    position = next(_ODD_BYTE.finditer(text.content)).start()
    line = text.content.count("\n", 0, position) + 1
    return f"byte 0x{ord(text.content[position]) - 0xDC00:02X} on line {line}"
