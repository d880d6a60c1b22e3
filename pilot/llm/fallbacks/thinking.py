"""Separates the reasoning that open models write between think tags from their answer."""

import re

FENCED_BLOCK = r"^[ \t]*(?P<fence>`{3,}|~{3,})[^`\n]*\n.*?(?:^[ \t]*(?P=fence)[`~]*[ \t\r]*$|\Z)"

_OPENING = re.compile(r"\s*<(think|thinking)>")
# Alternatives that match first hide a tag inside them.
_LITERAL = r"""
    ^<{7}\ SEARCH .*? (?:^>{7}\ REPLACE|\Z)
  | [{\[,:]\s*"(?:[^"\\]|\\.)*+"(?=\s*[:,\]}])
  | "(?:[^"\\\n]|\\.)*+"(?!\w)
  | `[^`\n]+`(?!`)
  | (?<=[ ])<think>[^\n]*?</think>
"""


def split_thinking(text: str, *, whole: bool = True) -> tuple[str, str]:
    """Return the reasoning and the answer. Chat templates often supply one of the tags, so either may be absent."""
    opening = _OPENING.match(text)
    closing = f"</{opening[1] if opening else 'think'}>"
    body = text[opening.end() :] if opening else text
    end = _first_outside_literals(closing, body)
    if end is None and opening:
        # Reasoning may leave a fence open. A tag still ends it if the fences after the tag pair up.
        tag = re.search(f"^{closing}", body, re.MULTILINE)
        if tag and len(re.findall("^```", body[tag.end() :], re.MULTILINE)) % 2 == 0:
            end = tag.start()
    if end is not None:
        return body[:end].strip(), body[end + len(closing) :].lstrip()
    if opening:
        return ("", body.lstrip()) if whole else (body.strip(), "")
    return "", text


def _first_outside_literals(tag: str, text: str) -> int | None:
    if tag not in text:
        return None
    matches = re.finditer(f"{FENCED_BLOCK} | {_LITERAL} | (?P<tag>{tag})", text, re.VERBOSE | re.MULTILINE | re.DOTALL)
    return next((match.start() for match in matches if match["tag"]), None)
