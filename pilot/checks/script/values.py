"""How texts, arguments and expectations are written on a line, and read back."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress

from pilot.base.errors import Refused
from pilot.schema.examples import Match

STRING = r'"(?:[^"\\]|\\.)*"'
PLACEHOLDER = re.compile(r"\{\{([\w.-]+)\}\}")

_WORDS: dict[Match, str] = {
    "exact": "exactly",
    "contains": "contains",
    "pattern": "matches",
    "json": "json",
    "lacks": "lacks",
    "same_as": "same as",
}
_MATCHES = {word: match for match, word in _WORDS.items()}
_KEYWORD = re.compile(rf"({'|'.join(_MATCHES)})(?:\s+|$)")
_RESERVED = re.compile(rf"(?:{'|'.join(_MATCHES)}|empty|exit|stdout|stderr|file)(?:\s|$)")
_ARGUMENT_PIECE = re.compile(rf"""\$'(?:[^'\\]|\\.)*'|'[^']*'|{STRING}|\\.|[^\s'"\\]""")
_ARGUMENT = re.compile(rf"\s*((?:{_ARGUMENT_PIECE.pattern})++)(?=\s|$)")
_SHELL_SIGNS = ("|", "||", "&&", ";", "<", ">", ">>", "2>", "2>&1")


def quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def read_text(written: str) -> str:
    """Text stands as it is, unless all of it is one JSON string."""
    if re.fullmatch(STRING, written):
        with suppress(ValueError):
            return str(json.loads(written, strict=False))
        return written[1:-1]
    return written


def write_text(text: str) -> str:
    return text if is_plain(text) else quoted(text)


def is_plain(text: str) -> bool:
    """Whether it reads back the same at the end of a line, without quotes."""
    return bool(text) and text.isprintable() and read_text(text.strip()) == text


def write_block(text: str, mark: str = "|") -> str:
    return "".join(f"\n  {mark} {line}" if line else f"\n  {mark}" for line in text.split("\n"))


def fits_block(text: str) -> bool:
    """Spaces at the end of a line could not be seen, so such a text is quoted."""
    return all(line.replace("\t", "").isprintable() and line == line.rstrip() for line in text.split("\n"))


def is_json(text: str) -> bool:
    try:
        json.loads(PLACEHOLDER.sub("1", text))
    except (ValueError, RecursionError):
        return False
    return True


def read_expectation(written: str, block: str | None = None, usual: Match = "exact") -> tuple[Match, str]:
    """`block` holds the lines beneath, which take the place of a text on the line itself."""
    keyword = _KEYWORD.match(written)
    rest = written[keyword.end() :] if keyword else written
    if rest and block is not None:
        raise Refused("Give the expected text on this line or on `|` lines beneath it, not both.")
    if not rest and block is None:
        if keyword:
            raise Refused(f"Put a text after `{keyword[1]}`.")
        return "contains", ""
    if not keyword:
        if rest == "empty":
            return "exact", ""
        return _usual_match(rest or block or "", usual), read_text(rest) if block is None else block
    match = _MATCHES[keyword[1]]
    text = _read_after_keyword(match, rest) if block is None else block
    if match == "pattern":
        require_pattern(text)
    if match == "json" and not is_json(text):
        raise Refused("What is expected is not valid JSON. Correct it.")
    return match, text


def _read_after_keyword(match: Match, written: str) -> str:
    if match == "pattern":
        # A regex has escapes of its own.
        return written[1:-1] if re.fullmatch(STRING, written) else written
    return written if match == "json" else read_text(written)


def _usual_match(text: str, usual: Match) -> Match:
    if text.lstrip().startswith(("{", "[")) and is_json(text):
        return "json"
    if re.match(r'[\s\[]*\{\s*"', text):
        raise Refused("What is expected is not valid JSON. Leave out keys that may vary, or put `exactly` before it.")
    return usual


def write_expectation(match: Match, text: str, usual: Match | None = "exact") -> str:
    """Starts with a space or a line break, unless anything will do. Without `usual`, the match is always named."""
    text = text if match in ("pattern", "same_as") else text.rstrip("\n")
    if not text and match in ("exact", "contains"):
        return " empty" if match == "exact" else ""
    word = "" if usual and _goes_without_saying(match, text, usual) else f" {_WORDS[match]}"
    if is_plain(text):
        return f"{word} {text}"
    if match in ("pattern", "json") or ("\n" in text and fits_block(text)):
        return word + write_block(text)
    return f"{word} {quoted(text)}"


def _goes_without_saying(match: Match, text: str, usual: Match) -> bool:
    if _RESERVED.match(text):
        return False
    with suppress(Refused):
        return _usual_match(text, usual) == match
    return False


def require_pattern(pattern: str) -> None:
    try:
        re.compile(PLACEHOLDER.sub("x", pattern))
    except (re.error, RecursionError, OverflowError) as error:
        raise Refused(f"The regex is not valid ({error}). Correct it, or use `contains`.") from error


def read_arguments(written: str) -> tuple[tuple[str, ...], str]:
    """The arguments, quoted as for a shell, and what follows the arrow."""
    arguments, position = [], 0
    while written[position:].strip():
        word = _ARGUMENT.match(written, position)
        if not word:
            raise Refused("A quote is not closed. Close it on this line; $'a\\nb' holds a line break.")
        position = word.end()
        if word[1] == "->":
            break
        if word[1] in _SHELL_SIGNS:
            raise Refused(f"No shell reads `{word[1]}`. Quote it, or give input on `<` lines beneath.")
        arguments.append("".join(map(_unquoted, _ARGUMENT_PIECE.findall(word[1]))))
    return tuple(arguments), written[position:].strip()


def _unquoted(piece: str) -> str:
    if piece.startswith("$'"):
        return piece[2:-1].encode("latin-1", "backslashreplace").decode("unicode_escape", "replace")
    if piece.startswith('"'):
        return re.sub(r'\\(["\\$`])', r"\1", piece[1:-1])
    return piece[1:-1] if piece.startswith("'") else piece[-1]


def write_arguments(arguments: Sequence[str]) -> str:
    return "".join(f" {_argument(each)}" for each in arguments)


def _argument(text: str) -> str:
    if re.fullmatch(r"[\w@%+=:,./{}-]+", text):
        return text
    if not text.isprintable():
        return "$'" + text.encode("unicode_escape").decode().replace("'", "\\'") + "'"
    return '"' + re.sub(r'(["\\$`])', r"\\\1", text) + '"' if "'" in text else f"'{text}'"
