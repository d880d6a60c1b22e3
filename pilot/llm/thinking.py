"""Separates the reasoning that open models write between think tags from their answer."""

import re

_OPENING = re.compile(r"\s*<(think|thinking)>")
# Alternatives that match first hide a tag inside them.
_LITERAL = r"""
    ^[ \t]*(?P<fence>`{3,}|~{3,})[^`\n]*\n .*? (?:^[ \t]*(?P=fence)[`~]*[ \t\r]*$|\Z)
  | ^<{7}\ SEARCH .*? (?:^>{7}\ REPLACE|\Z)
  | [{\[,:]\s*"(?:[^"\\]|\\.)*+"(?=\s*[:,\]}])
  | "(?:[^"\\\n]|\\.)*+"(?!\w)
  | `[^`\n]+`(?!`)
"""


def split_thinking(text: str, *, whole: bool = True) -> tuple[str, str]:
    """Return the reasoning and the answer. Chat templates often supply one of the tags, so either may be absent."""
    opening = _OPENING.match(text)
    closing = f"</{opening[1] if opening else 'think'}>"
    body = text[opening.end() :] if opening else text
    end = _first_outside_literals(closing, body)
    if end is None and opening:
        # Reasoning may leave a fence open; a tag that begins a line then still ends it.
        at_line_start = re.search(f"^{closing}", body, re.MULTILINE)
        end = at_line_start.start() if at_line_start else None
    if end is not None:
        return body[:end].strip(), body[end + len(closing) :].lstrip()
    if opening:
        return ("", body.lstrip()) if whole else (body.strip(), "")
    return "", text


def _first_outside_literals(tag: str, text: str) -> int | None:
    if tag not in text:
        return None
    matches = re.finditer(f"{_LITERAL} | (?P<tag>{tag})", text, re.VERBOSE | re.MULTILINE | re.DOTALL)
    return next((match.start() for match in matches if match["tag"]), None)
