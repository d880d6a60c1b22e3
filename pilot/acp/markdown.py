"""Pieces of Markdown. Whatever they are given stays text: it can bring no link, image or HTML."""

import re
from collections.abc import Iterable

# Code spans are kept, since models write them and nothing inside one is markup.
_SPAN_OR_MARKUP = re.compile(r"(?P<span>(?<!`)`[^`\n|]+`(?!`))|[\\`*\[<~|]|(?<!\w)_|&(?=#?\w+;)|^[#>=]", re.MULTILINE)


def plain(text: str) -> str:
    return _SPAN_OR_MARKUP.sub(lambda found: found["span"] or f"\\{found[0]}", text.strip()).replace("\n", "  \n")


def bold(text: str) -> str:
    return f"**{plain(' '.join(text.split()))}**"


def heading(text: str) -> str:
    return f"### {plain(' '.join(text.split()))}"


def fenced(text: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}" if text.strip() else ""


def bullets(texts: Iterable[str]) -> str:
    return "\n".join("- " + plain(text).replace("\n", "\n  ") for text in texts)


def section(title: str, *parts: str) -> str:
    """Nothing, if it would be empty."""
    return paragraphs(bold(title), *parts) if any(parts) else ""


def paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))
