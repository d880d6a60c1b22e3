"""Tells which addresses are one kind of page."""

import re
from urllib.parse import unquote

_QUERY = re.compile(r"\?[^#]*")
# A number or a date, a number with a slug or a prefix, or a long mix of letters and digits.
_ID = re.compile(r"(?<=[/#])(?:\d+(?:-[^/#.]*)?|[A-Za-z]+[-_]\d[\d-]*|(?=[\w-]*\d)[\w-]{8,})(?=$|[/#.])")


def kind_of(path: str) -> str:
    """The address without its ids and its query."""
    return _ID.sub(":id", unquote(_QUERY.sub("", path))).rstrip("#")


def folder_of(path: str) -> str:
    """What `/posts/hello` shares with `/posts/goodbye`. Empty at the top, where neighbours are unrelated."""
    return kind_of(path).rstrip("/").rpartition("/")[0].rstrip("/#!")
