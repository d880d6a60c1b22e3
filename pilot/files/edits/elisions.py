"""Notices where a model wrote "the rest is unchanged" in place of code."""

import re
from collections import Counter

from pilot.base.errors import Refused
from pilot.files.diff import changed_blocks

PROSE_SUFFIXES = (".md", ".markdown", ".mdx", ".rst", ".txt", ".adoc", ".jinja", ".j2")

_MAX_COMMENT_LENGTH = 160
_LOST_LINES = 3

_COMMENT = re.compile(r"(?:^|\s)(?:#+|//+|\{?/\*+|<!--|--|;+|\{#)\s*(.*?)\s*(?:\*/\}?|-->|#\})?$")
_DOTS = r"(?:\.{3,}|…)"
_CODE = (
    r"(?:code|file|functions?|methods?|class(?:es)?|implementation|imports|logic|contents?|components?|routes"
    r"|tests|styles|css|html|module|script|definitions|endpoints|handlers|sections?)"
)
_REST = r"(?:rest of|remainder of|remaining|existing|previous|original|other|unchanged)"
_SAME = r"(?:unchanged|(?:the )?same(?: as (?:before|above))?|as before|as is|as above|omitted(?: for brevity)?)"
_SUBJECT = rf"(?:(?:keep|all|the|your) ){{0,3}}{_REST} (?:[\w.()]+ ){{0,3}}?{_CODE}"

# These say outright that code is missing.
_CERTAIN = re.compile(
    rf"{_DOTS} ?[(\[]?(?:{_SUBJECT}\b.*|{_SAME}[)\]]? ?{_DOTS}?)"
    rf"|[(\[]?{_SUBJECT} ?(?:{_DOTS}|(?:goes |go )?here|(?:remains? |stays? |is |are )?{_SAME})[ .…)\]]*"
    rf"|[(\[]?(?:the )?rest of (?:the |your )?(?:code|implementation)[ .…)\]]*"
    rf"|.*\b{_CODE} (?:omitted|truncated|removed) for brevity.*",
    re.IGNORECASE,
)
# Honest comments say these too, so they count only where lines have gone.
_SUSPECT = re.compile(
    rf"^[(\[]?{_DOTS}|\b{_REST}\b.*{_DOTS}|^[(\[]?(?:{_SUBJECT}|{_SAME}|no changes?(?: \w+)?|snip|etc)[ .…)\]]*$"
    r"|\b(?:remains?|stays?) (?:the same|unchanged)|\b(?:same )?as before\b|\bfor brevity|\b(?:rest|else)\b.* unchanged"
    r"|保持不变|省略|без изменений|sin cambios|inchangé|unverändert",
    re.IGNORECASE,
)
_STUBS = re.compile(r"\bProtocol\b|abstractmethod|@(?:\w+\.)?overload")


def refuse_elisions(path: str, old: list[str], new: list[str]) -> None:
    """Refuses `new` lines that stand in for `old` ones, or for code never written."""
    already_there = Counter(line.strip() for line in old)
    now_there = Counter(line.strip() for line in new)
    is_prose = path.lower().endswith(PROSE_SUFFIXES)
    has_stubs = path.endswith(".pyi") or any(map(_STUBS.search, new))
    suspects = set()
    for index, line in enumerate(map(str.strip, new)):
        remark = _remark(line) if now_there[line] > already_there[line] else None
        if remark is None or (line == "..." and has_stubs):
            continue
        if _CERTAIN.fullmatch(remark) and not is_prose:
            raise _refusal(path, line)
        if _CERTAIN.fullmatch(remark) or _SUSPECT.search(remark):
            suspects.add(index)
    if not suspects:
        return
    # Blank lines would match by chance and cut a loss into small pieces.
    old_filled = [line.strip() for line in old if line.strip()]
    filled = [index for index, line in enumerate(new) if line.strip()]
    for block in changed_blocks(old_filled, [new[index].strip() for index in filled]):
        found = [filled[j] for j in block.new if filled[j] in suspects]
        written = len(block.new) - len(found)
        if found and len(block.old) >= 2 * written + (_LOST_LINES if written else 2):
            raise _refusal(path, new[found[0]].strip())


def _remark(line: str) -> str | None:
    """The words of a comment, or of a line that is plainly not code."""
    if len(line) > _MAX_COMMENT_LENGTH:
        return None
    if re.match(rf"[(\[]?{_DOTS}(?:\s|[)\]]?$)|[(\[][A-Za-z ]+[.…]*[)\]]$", line):
        return line
    comment = _COMMENT.search(line)
    if comment is None or any(line.count(quote, 0, comment.start()) % 2 for quote in "\"'`"):
        return None
    return comment[1]


def _refusal(path: str, line: str) -> Refused:
    return Refused(
        f"The edit to {path} leaves code out (an elision): {line!r}. It would be saved exactly as written. "
        "Write every line, or change only the parts that differ with SEARCH/REPLACE blocks."
    )
