"""The files in which a project tells agents how to work: their names, their text, and adding a line to one."""

import re

from pilot.base.errors import Refused, UsageError
from pilot.files.file import File
from pilot.files.text import UNKNOWN, Text, decode_document, decode_leniently, end_of, escape_odd_bytes, split_lines

RULE_NAMES = ("AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md")
"""Of one folder's, only the first counts."""
SKILL_FOLDERS = (".agents/skills", ".claude/skills")

_FOR_AGENTS = re.compile(r"((?:[^/]+/)*?)(?:\.(?:agents|claude)/skills/|(?:AGENTS|(?:\.claude/)?CLAUDE)\.md$)")
_IMPORT = re.compile(r"(?<![^\s(])@((?:\\ |\S)+)")
_BARE_PATH = re.compile(r"[\w./-]+\.md")
_LIST_ITEM = re.compile(r"([-*+]) ")


def is_rule_file(path: str) -> bool:
    return path.rpartition("/")[2] in RULE_NAMES


def owner_of(path: str) -> str | None:
    """The folder whose rules or skills hold this path, with a slash at its end. None for any other path."""
    found = _FOR_AGENTS.match(path)
    return found and found[1]


def is_for_agents(path: str) -> bool:
    return owner_of(path) is not None


def prose(file: File, name: str) -> tuple[str, bool]:
    """The text, and whether every letter of it is certain. A few doubtful ones need not cost the user the rest."""
    text = decode_leniently(file.data)
    is_certain = text is None or text.encoding != UNKNOWN
    try:
        data = file.data if text is None or is_certain else escape_odd_bytes(text.content).encode()
        return decode_document(data, name), is_certain
    except UsageError as error:
        raise Refused(str(error)) from error


def link_in(text: str) -> str | None:
    """Where git may not make a link, as on Windows, it writes the link's target as the file's text."""
    return text.strip() if _BARE_PATH.fullmatch(text.strip()) else None


def imports_in(text: str) -> list[str]:
    """Each `@path` outside code. Whether it names a file, or a package or a person, is for the caller to find."""
    if "@" not in text:
        return []
    from markdown_it import MarkdownIt

    spans = (span for block in MarkdownIt().parse(text) for span in block.children or () if span.type == "text")
    paths = (path for span in spans for path in _IMPORT.findall(span.content))
    return list(dict.fromkeys(path.partition("#")[0].rstrip(".,;:!?)").replace("\\ ", " ") for path in paths))


def with_rule(file: File | None, rule: str) -> File:
    """The rule as the last item of a list, saved as the rest of the file is. One that is there is not repeated."""
    text = decode_leniently(file.data) if file else Text("")
    if text is None or (text.encoding == UNKNOWN and not rule.isascii()):
        raise Refused("The file's encoding is uncertain. Save it as UTF-8.")
    lines = split_lines(text.content.removesuffix("\x1a"))
    if file and any(line.strip().lstrip("-*+ ") == rule for line in lines):
        return file
    end = next((end_of(line) for line in reversed(lines) if end_of(line)), "\n")
    last = lines[-1] if lines else end
    item = _LIST_ITEM.match(last)
    gap = ("" if end_of(last) else end) + ("" if item or not last.strip() else end)
    data = text.encode(f"{''.join(lines)}{gap}{item[1] if item else '-'} {rule}{end}")
    return File(data, file.mode) if file else File(data)
