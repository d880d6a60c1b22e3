"""Turns raw output into evidence: bounded, and the same whenever the failure is the same."""

import re
import string
from collections.abc import Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    # `status` and `log` reach this module, and must start quickly.
    from pilot.shell.runner import Outcome

LIMIT = 6000
_LONGEST_LINE = 1000
# Text is never cut inside a run of these, since half a secret would escape redaction.
_TOKEN = string.ascii_letters + string.digits + "_+/=.~-"

_ESCAPES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|[\x00-\x08\x0b-\x1f]")
_NOISE = [
    (re.compile(pattern, re.MULTILINE), replacement)
    for pattern, replacement in (
        (r"(?:127\.0\.0\.1|localhost|0\.0\.0\.0):[3-6]\d{4}\b", "localhost:PORT"),
        (r"\b0x[0-9a-f]{9,16}\b|(?<= at )0x[0-9a-f]+", "0x…"),
        (r"/\S{0,200}?/pytest-of-[^/\s]+/pytest-\d+", "<tmp>"),
        (r"/\S{0,200}?/tmp[a-z0-9_]{8}\b", "<tmp>"),
        (r"/[^\s\"'(]{0,200}/lib/python3\.\d+/(site-packages/)?", r"<python>/\1"),
        (r"^(Ran \d+ tests?|.*\b(?:passed|failed|errors?|skipped|deselected|ran)\b.*) in [\d.]+s( \([\d:]+\))?", r"\1"),
        (r"^={3,} (.*) ={3,}$", r"=== \1 ==="),
        (r" \([\d.]+ ?m?s\)| (?:finished|ready|built|target\(s\)) in [\d.]+ ?m?s\b", ""),
        (r"^([ ]*[✓×❯↓] .*) \d+ms$", r"\1"),
        (r"^.{0,4}(?:duration_ms|Start at|Duration  |Time:  ).*\n?", ""),
        (r"^(?:-+ )?generated xml file: .*\n?|^(?:JSON report|Test results) written to.*\n?", ""),
        (r"^npm (?:error|ERR!) A complete log .*\n?", ""),
        (r"Timeout \([\d:.]+\)!", "Still running near the time limit:"),
        (r"\(node:\d+\)", "(node)"),
        (r"^(thread '.*') \(\d+\)", r"\1"),
    )
]
_LOG_NOISE = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z| ?[+-]\d\d:?\d\d)?", "<time>"),
        (r"\d\d/\w{3}/\d{4}[: ]\d\d:\d\d:\d\d(?: [+-]\d{4})?|\b\d?\d:\d\d:\d\d(?:\s[AP]M)?", "<time>"),
        (r"\b\d+(?:\.\d+)? ?ms\b", "<n> ms"),
        (r"(process |pid:? )\[?\d+\]?", r"\1<pid>"),
        (r"\?[tv]=[0-9a-f]{8,13}\b", ""),
    )
]


def tidy(text: str, places: Mapping[str, str]) -> str:
    """Remove what differs between two runs. `places` maps absolute folders to their names; "" is the project."""
    text = plain(text)
    for folder in sorted(places, key=len, reverse=True):
        name = places[folder]
        text = text.replace(f"file://{folder}", folder).replace(f"{folder}/", f"{name}/" if name else "")
        text = text.replace(folder, name or ".")
    text = "\n".join(shorten(line, _LONGEST_LINE) for line in bounded(text, 40 * LIMIT).split("\n"))
    for pattern, replacement in _NOISE:
        text = pattern.sub(replacement, text)
    return text


def plain(text: str) -> str:
    return _ESCAPES.sub("", text.replace("\r\n", "\n"))


def timeless(log: str) -> str:
    """A log without its clock. An app's own output keeps its times, since they may be what is wrong."""
    for pattern, replacement in _LOG_NOISE:
        log = pattern.sub(replacement, log)
    return log


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit - 1].rstrip(_TOKEN)}…"


def bounded(text: str, limit: int) -> str:
    """The start and the end, where the first error and the summary are."""
    if len(text) <= limit:
        return text
    head, tail = text[: limit // 2], text[-(limit // 2) :]
    return "\n".join(
        [head.rpartition("\n")[0] or head.rstrip(_TOKEN), "[…]", tail.partition("\n")[2] or tail.lstrip(_TOKEN)]
    )


def compose(sections: Mapping[str, str]) -> str:
    """Titled sections within the limit. Short ones stay whole, and the long ones share what is left."""
    texts = {title: text.strip("\n") for title, text in sections.items() if text.strip()}
    room = LIMIT - sum(len(title) + 10 for title in texts if title)
    for index, title in enumerate(sorted(texts, key=lambda title: len(texts[title]))):
        texts[title] = bounded(texts[title], room // (len(texts) - index))
        room -= len(texts[title])
    return "\n\n".join(f"{title}:\n{text}" if title else text for title, text in texts.items())


def ending(outcome: "Outcome") -> str:
    return "did not finish within the time limit" if outcome.timed_out else f"exited with status {outcome.status}"


_ERROR_LINE = re.compile(
    r"^(?:E {2,}(?=assert\b|Failed:)|(?:E +| *)(?=(?:Uncaught )?[\w.]*(?:Error|Exception)\b(?: \[\w+\])?(?::|$))"
    r"|(?=error(?:\[\w+\])?: |panic: |thread '.*' panicked))(.+)$",
    re.MULTILINE,
)


def error_lines(text: str) -> list[str]:
    """The lines that state an error, as against those that show source code or progress."""
    return [line.strip() for line in _ERROR_LINE.findall(text)]
