"""Tells a line of a reply that names a file from one that is prose."""

import re
from pathlib import PurePosixPath

from pilot.files.paths import MAX_PATH_BYTES, undecorated

_BARE_NAME = re.compile(
    r"(?:Make|Docker|Container|Proc|Gem|Rake|Pip|Just|Caddy|Vagrant|Jenkins|Brew|make|just)file"
    r"|LICEN[CS]E|README|CHANGELOG|CODEOWNERS|NOTICE|AUTHORS|COPYING|VERSION|gradlew"
)
_USUAL_SUFFIX = re.compile(
    r"\.(?:pyi?|[cm]?[jt]sx?|json|html?|s?css|md|rst|txt|toml|ya?ml|ini|cfg|conf|sh|sql|go|rs|rb|php|java|kt|swift"
    r"|[ch](?:pp)?|cs|vue|svelte|xml|svg|csv|lua|dart|exs?|jinja|j2|example|ipynb|wsgi|astro|mod|gitignore|gitkeep|typed)$"
)
_PLAIN_NAME = re.compile(r"[^\s`*\"'<>|?:;,=#!&]+")
# Code and prose hold these characters too, so they count only in a name that has a suffix, and not near its start.
_ODD_NAME = re.compile(r"(?![#!&'])[^\s`*\"<>|?:;,=/]+(?:/[^\s`*\"<>|?]+)?|/[^\s`*\"<>|?]+")
_BRACKETS = re.compile(r"\[[^\s\[\]/]*\]")
_NOT_ONE_FILE = re.compile(r"://|\.\w+[,;]")
_SUFFIX = re.compile(r"\.(?=\d*[^\W\d])[\w-]{1,16}$")
_COMMAND = re.compile(r"(?:python[\d.]*|node|npx|npm|bash|sh|cat|cd|pytest|pip|uv|go|ruby|php|git|rm|run|\$|\./\S+) ")
_LIST_OR_HEADING = re.compile(r"(?:#{1,6} +|[-+*>] +)?(?:\*\*(?=\d))?(?:(?:Step )?\d{1,3}[.):] +)?")
_LABEL = re.compile(
    r"[*_]{0,2}(?:(?:new|updated?|modified|create|edit) )?(?:file ?name|file ?path|file|path)(?: \d+)?[*_]{0,2} ?[:：]"
    r"[*_]{0,2}(?= )|(?:file|filename|filepath|path):",
    re.IGNORECASE,
)
_REMARK = re.compile(r" +(?:\([^()]*\)|[-–—] .*)(?=\**$)")
_SPAN = re.compile(r"`([^`]+)`|\*\*([^*`]+)\*\*")
_ANNOUNCEMENT = re.compile(
    r"(?:(?:now|next|first|then|finally),? )?(?:(?:let's|i'll|i will) )?"
    r"(?:create|write|save (?:this|it) as|here(?:'s|’s| is) (?:the|your) (?:complete|full|whole|updated|new|final))"
    r"(?: (?:a|the|new|file|called|named|updated|version|contents?|code|of|for))* [`*]+[^`*]+[`*]+"
    r"(?: file)?(?: with (?:this|the following)(?: \w+)?)?:",
    re.IGNORECASE,
)
_COMMENT = re.compile(r"(?:#|//|--|/\*|<!--) *(.*?)(?:\*/|-->)?")
_ATTRIBUTE = re.compile(r"""(?<![^\s{,:])(?:title|file|filename|path|name)=(?:"([^"]+)"|'([^']+)'|([^\s}]+))""")


def path_line(line: str) -> str | None:
    """The path, if the line is just that: maybe as a heading, in bold, or after "File:"."""
    if len(line) > MAX_PATH_BYTES:
        return None
    text = line.strip()
    if _ANNOUNCEMENT.fullmatch(text):
        return mentioned_path(text)
    text = _LIST_OR_HEADING.sub("", text, count=1).rstrip(":： ")
    text = _REMARK.sub("", text)
    if label := _LABEL.match(text):
        return _as_path(text[label.end() :], labelled=True)
    return _as_path(text)


def mentioned_path(line: str) -> str | None:
    """The one file that a sentence mentions in backticks or bold."""
    spans = {code or bold for code, bold in _SPAN.findall(line[:MAX_PATH_BYTES])}
    paths = [span for span in spans if _is_name(span) and is_usual_file(span)]
    return paths[0] if len(paths) == 1 else None


def resembles_path(line: str) -> bool:
    """Whether a line that `path_line` does not read may still be meant as nothing but a file's name."""
    words = _LIST_OR_HEADING.sub("", line.strip(), count=1).strip("`*: ").split()
    if not words or not is_usual_file(words[-1]) or "://" in line:
        return False
    is_sentence = line.rstrip("* ").endswith(":") or line.startswith("#") or len(words) > 3
    return len(words) == 1 or not (is_sentence or _COMMAND.match(" ".join(words)))


def may_name_another_file(line: str, path: str) -> bool:
    """Whether a line of prose could be turning from the file `path` to another."""
    words = [word.strip("`*\"'(),.:;!?") for word in line[:MAX_PATH_BYTES].split()]
    if any(word and f"/{path}".endswith(f"/{word}") for word in words):
        return False
    is_lone_name = len(words) == 1 and bool(re.search(r"\w", words[0])) and not re.fullmatch(r"\W*\w+[.,:]\W*", line)
    return is_lone_name or any(map(is_usual_file, words))


def commented_path(line: str) -> str | None:
    return first_line_path(line) if _COMMENT.fullmatch(line.strip()) else None


def first_line_path(line: str) -> str | None:
    """The path on the first line inside a fence, bare or in a comment. Code can resemble one, so this is strict."""
    text = line.strip()
    if len(text) > MAX_PATH_BYTES or text.startswith(("#!", "./", "- ")):
        return None
    comment = _COMMENT.fullmatch(text)
    text = comment[1].strip() if comment else text
    path = path_line(text)
    return path if path and (is_usual_file(path) or _LABEL.match(text)) else None


def info_path(info: str) -> str | None:
    """The path in a fence's info string: `python app.py`, `python:app.py` or `python title="app.py"`."""
    if len(info) > MAX_PATH_BYTES:
        return None
    if attribute := _ATTRIBUTE.search(info):
        return _as_path(attribute[1] or attribute[2] or attribute[3])
    words = re.sub(r"^([^\s/:]*(?: \w+)?):", r"\1 ", info).split()
    # Alone, "dockerfile" and "html/jinja" are languages.
    if len(words) == 1 and "." not in info:
        return None
    return _as_path(words[-1]) if 0 < len(words) <= 3 else None


def is_usual_file(path: str) -> bool:
    return bool(_USUAL_SUFFIX.search(path) or _BARE_NAME.fullmatch(PurePosixPath(path).name))


def _is_name(word: str) -> bool:
    if _PLAIN_NAME.fullmatch(word):
        return True
    return bool(_ODD_NAME.fullmatch(_BRACKETS.sub("_", word)) and _SUFFIX.search(word)) and not _NOT_ONE_FILE.search(
        word
    )


def _as_path(text: str, *, labelled: bool = False) -> str | None:
    quoted = "`" in text or '"' in text
    path = undecorated(text.strip("* ").rstrip(":"))
    if labelled and re.fullmatch(r"`[^`]*[^`/]`", text.strip("* ")):
        return path
    words = re.sub(r"^[A-Za-z]:/", "/", path).split(" ")
    if not all(map(_is_name, words)) or path.endswith(("/", ".")):
        return None
    if len(words) > 1:
        spaces_are_meant = labelled or quoted or "/" in words[0]
        return path if spaces_are_meant and _SUFFIX.search(path) and not _COMMAND.match(path) else None
    name = path.rpartition("/")[2]
    # "bin/serve" is a script; "/api/users" is a route and "Input/Output" a heading.
    is_script = "/" in path and not path.startswith("/") and path.islower()
    return path if labelled or is_script or _SUFFIX.search(name) or _BARE_NAME.fullmatch(name) else None
