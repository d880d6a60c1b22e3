"""Recognises secrets by their form, and tells them from ordinary words and dummies."""

import hashlib
import re
from collections.abc import Iterator
from typing import NamedTuple


class Found(NamedTuple):
    start: int
    stop: int
    label: str
    """Names the placeholder."""
    description: str
    blocks_commit: bool = True


# Follows a three-letter prefix that must start a word, as it does after an escape, a colour code or "%20".
_STARTS_WORD = r"(?:(?<![A-Za-z0-9]...)|(?<=\\[nrt]...)|(?<=[\d\[]m...)|(?<=%\w\w...))"

# Each starts with a literal, which lets the search skip through ordinary text.
_TOKENS = [
    (description, re.compile(pattern, re.ASCII))
    for description, pattern in (
        ("an API key", "sk-" + _STARTS_WORD + r"[\w-]{20,}"),
        ("a Stripe key", r"sk_(?:live|test)_[A-Za-z0-9]{16,}"),
        ("a Stripe key", r"rk_(?:live|test)_[A-Za-z0-9]{16,}"),
        ("a webhook secret", r"whsec_[A-Za-z0-9+/=]{24,}"),
        ("a GitHub token", r"gh[pousr]_[A-Za-z0-9]{30,}"),
        ("a GitHub token", r"github_pat_\w{40,}"),
        ("a GitLab token", r"glpat-[\w-]{20,}"),
        ("an AWS access key", r"A[KS]IA(?<![A-Z0-9]....)[A-Z0-9]{16}\b"),
        ("a Google API key", r"AIza[\w-]{35}(?![\w+/-])"),
        ("a Google token", r"ya29\.[\w-]{30,}"),
        ("a Google client secret", r"GOCSPX-[\w-]{24,}"),
        ("a Slack token", r"xox[abeprs]-[A-Za-z0-9-]{20,}"),
        ("a Slack webhook", r"hooks\.slack\.com/services/[A-Za-z0-9/]{30,}"),
        ("a Hugging Face token", r"hf_[A-Za-z0-9]{30,}"),
        ("a Groq key", r"gsk_[A-Za-z0-9]{40,}"),
        ("an xAI key", r"xai-[A-Za-z0-9]{40,}"),
        ("a Yandex key", r"AQVN[\w-]{35,38}(?![\w+/-])"),
        ("an npm token", r"npm_[A-Za-z0-9]{36,}"),
        ("a PyPI token", r"pypi-Ag[\w-]{50,}"),
        ("a SendGrid key", r"SG\.[\w-]{20,24}\.[\w-]{39,}"),
        ("a signed token", "eyJ" + _STARTS_WORD + r"[\w-]{8,2000}+\.eyJ[\w-]{8,}+\.[\w-]{16,}"),
    )
]
_AUTHORIZATION = re.compile(r"B(?:earer|asic) ([A-Za-z0-9._~+/-]{20,}+=*)")
_ASSIGNED = re.compile(
    r"""(?:api[_-]?key|access[_-]?key|secret(?:[_-]?key)?|token|password)["']?[ \t]{0,8}[:=][ \t]{0,8}["']?"""
    r"([a-z0-9+/_-]{20,}+=*+)(?![.(\[])",
    re.IGNORECASE | re.ASCII,
)
_URL_PASSWORD = re.compile(r"""://([^\s:/@"'`]{0,128}+):(?!\d+[?#])([^\s/"'`]{1,256})@([\w.-]{1,253}|\[)""")
_LOCAL_HOST = re.compile(r"[^.]*|127\.[\d.]+|0\.0\.0\.0|(?:.*\.)?(?:example(?:\.\w+)?|test|invalid|local|localhost)")
_KEY_HEADER = re.compile(r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----")
_KEY_LINE = re.compile(r"(?<![\\A-Za-z0-9+/])(?:\\[nr])*([A-Za-z0-9+/]{40,}+=*)|\\n([A-Za-z0-9+/]{40,}+=*)")
_KEY_TAIL = re.compile(
    r"(?:\\n|(?<![\\A-Za-z0-9+/]))([A-Za-z0-9+/]{2,39}+=*+)"
    r"(?:(?:\\[nr]|[^A-Za-z0-9\n]){0,8}+\n[^\n]{0,120}?|(?:\\[nr]| )++)-----END"
)
_MAX_KEY_GAP = 160

_DUMMY = re.compile(
    r"(?<![a-z])(?:your|my|dummy|fake|sample|test(?!_[a-z0-9]{16})|dev|todo|here|insert|replace)(?![a-z0-9])"
    r"|example|placeholder|change[-_ ]?(?:me|this|it)|insecure|redacted|not[-_]?(?:a[-_]?)?real",
    re.IGNORECASE,
)
_FILLER = re.compile(r"x{6}|X{6}|0{12}|\*{3}|\.{3}|EXAMPLE|0?123456789|(?i:abcdefgh)")
_TEMPLATE = re.compile(r"\$\{.*|\$\(.*|\$[A-Za-z_]+|.*\{.*\}.*|<.*>|\[.*\]|%s|%\(.*\)s|%\w+%")
_UNFILLED = re.compile(r"[A-Za-z_ .*-]+|\$\{.*\}|\$\(.*\)|\$[A-Z_]+|<[\w -]+>")
_DEFAULTS = re.compile(
    r"(?:db_?|user_?)?(?:pass(?:word|wd)?|pwd?)(?:123)?|secret|token|key|admin|root|user|guest|postgres|mysql|redis"
    r"|mongo|true|false|none|null|yes|no|on|off|ollama|empty|lm-studio|not-needed|no-key|unused|local",
    re.IGNORECASE,
)


def is_dummy(value: str) -> bool:
    """A stand-in, a reference to a variable or a well-known default."""
    if _DEFAULTS.fullmatch(value) or _TEMPLATE.fullmatch(value[:200]) or _FILLER.search(value):
        return True
    return bool(_DUMMY.search(value)) and not looks_random(value)


def is_unfilled(value: str) -> bool:
    """Like `is_dummy`, but for a value in a secret file, where "my-pass-2024" is probably real."""
    return is_dummy(value) and bool(_DEFAULTS.fullmatch(value) or _UNFILLED.fullmatch(value))


def looks_random(value: str) -> bool:
    """Generated keys switch between digits, capitals and small letters far more often than names do."""
    if re.fullmatch(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", value):
        return True
    sample = value[:400]
    pieces = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", sample)
    longest_run = max(map(len, re.findall(r"[A-Za-z0-9]+", sample)), default=0)
    length = sum(map(len, pieces))
    return length >= 16 and longest_run >= 10 and len(set(sample)) >= 8 and length < 3.4 * len(pieces)


def fingerprint(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "backslashreplace")).hexdigest()[:10]


def shaped_secrets(text: str) -> Iterator[Found]:
    for description, pattern in _TOKENS:
        for match in pattern.finditer(text):
            if _is_credible(match[0]):
                yield Found(*match.span(), fingerprint(match[0]), description)
    for description, pattern in (("an authorization header", _AUTHORIZATION), ("a key or password", _ASSIGNED)):
        for match in pattern.finditer(text):
            if looks_random(match[1]) and not is_dummy(match[1]):
                yield Found(*match.span(1), fingerprint(match[1]), description)
    yield from url_passwords(text)
    yield from private_key_lines(text)


def url_passwords(text: str) -> Iterator[Found]:
    for match in _URL_PASSWORD.finditer(text):
        user, password, host = match.groups()
        if password != user and user != "mailto" and not is_dummy(password):
            # A password can be guessed from its hash, so the label comes from what stands around it.
            label = f"password_{fingerprint(f'{user}@{host}')}"
            yield Found(*match.span(2), label, "a password in a URL", not _LOCAL_HOST.fullmatch(host))


def private_key_lines(text: str) -> Iterator[Found]:
    """Line by line, so that line numbers hold and a key that is cut off, quoted or indented is still covered."""
    position = 0
    while header := _KEY_HEADER.search(text, position):
        start = position = header.end()
        while (line := _KEY_LINE.search(text, position, position + 2 * _MAX_KEY_GAP)) and _continues(line, position):
            line = _KEY_LINE.match(text, line.start()) or line
            start, position = line.span(1 if line[1] else 2)
            if not _FILLER.match(text, start):
                yield Found(start, position, fingerprint(text[start:position]), "a private key")
        tail = _KEY_TAIL.search(text, position, position + 2 * _MAX_KEY_GAP) if position > start else None
        if tail and _continues(tail, position):
            yield Found(*tail.span(1), f"end_{fingerprint(text[start:position])}", "a private key", False)


def _continues(line: re.Match[str], position: int) -> bool:
    return line.start() - position <= _MAX_KEY_GAP and "-----" not in line.string[position : line.start()]


def _is_credible(token: str) -> bool:
    """Rules out dummies, and names such as `sk-folding-cube-spinner`."""
    is_words = re.fullmatch(r"(?:[a-z]+\d{0,2}[-_]+){2,}+[a-z]*\d{0,3}", token) and not looks_random(token)
    return not is_words and not is_dummy(token) and len(set(token)) >= 10
