"""Reads JSON and TOML files, so that an edit which breaks one can be sent back."""

import json
import re
import tomllib
from collections.abc import Sequence

from pilot.base.errors import Refused
from pilot.files.file import Change, File
from pilot.files.text import readable

_JSON = re.compile(r"\.(?:jsonc?|ipynb|webmanifest|geojson)$|(?:^|/)(?:composer|Pipfile)\.lock$", re.IGNORECASE)
_TOML = re.compile(r"\.toml$|(?:^|/)(?:Pipfile|(?:Cargo|poetry|uv|pdm)\.lock)$", re.IGNORECASE)
_ALLOWS_COMMENTS = re.compile(
    r"\.jsonc$|(?:^|/)\.(?:vscode|devcontainer|zed)/|(?:^|/)\.?(?:[tj]sconfig|devcontainer|eslintrc|babelrc|deno|turbo"
    r"|tslint|typedoc|appsettings|launchSettings|pyrightconfig)\b[^/]*$"
)
_MEANT_TO_BE_BROKEN = re.compile(r"(?<![a-z])(?:invalid|malformed|broken|corrupt|bad)|\{\{", re.IGNORECASE)
# Strings are matched first, so that nothing inside one is taken for a comment or a comma.
_STRING = r'("(?:\\.|[^"\\\n])*+"?)'
_COMMENT = re.compile(rf"{_STRING}|//[^\n]*+|/\*(?s:.*?)(?:\*/|\Z)")
_TRAILING_COMMA = re.compile(rf"{_STRING}|,(?=\s*+[\]}}])")


def refuse_unparsable(changes: Sequence[Change]) -> None:
    """Refuses changes that leave a JSON or TOML file unparsable, unless it was so before."""
    moves_a_broken_file = any(each.after is None and _fault(each.path, each.before) for each in changes)
    for change in changes:
        path = change.path
        has_comments = bool(_ALLOWS_COMMENTS.search(path) or _fault(path, change.before, with_comments=False))
        fault = _fault(path, change.after, with_comments=has_comments)
        if not fault or _fault(path, change.before):
            continue
        if change.before is None and (moves_a_broken_file or _needs_no_parsing(change)):
            continue
        advice = "" if change.before else ' If it is meant to be unparsable, put "invalid" in its name.'
        raise Refused(
            f"The edit leaves {path} unparsable as {'TOML' if _TOML.search(path) else 'JSON'}: {fault}. "
            f"Send it so that the file is valid afterwards.{advice}"
        )


def data_in(path: str, file: File | None) -> object:
    """What a JSON or TOML file holds. None for any other file, and for one that does not parse."""
    try:
        return _parsed(path, file, with_comments=True)
    except (ValueError, RecursionError):
        return None


def _needs_no_parsing(new: Change) -> bool:
    """An empty placeholder, a template, or a test's bad input."""
    return not (readable(new.after) or "").strip() or bool(_MEANT_TO_BE_BROKEN.search(new.path))


def _fault(path: str, file: File | None, *, with_comments: bool = True) -> str:
    try:
        _parsed(path, file, with_comments=with_comments)
    except (ValueError, RecursionError) as error:
        return str(error)
    return ""


def _parsed(path: str, file: File | None, *, with_comments: bool) -> object:
    if file is None or file.mode == "link":
        return None
    if _TOML.search(path):
        return tomllib.loads(readable(file) or "")
    if not _JSON.search(path):
        return None
    text = readable(file) or ""
    try:
        return json.loads(text)
    except ValueError:
        if not with_comments:
            raise
    return json.loads(_TRAILING_COMMA.sub(_blanked, _COMMENT.sub(_blanked, text)))


def _blanked(match: re.Match[str]) -> str:
    """Keeps a string. Anything else becomes spaces, so that an error still names the right line and column."""
    return match[1] or re.sub(r"[^\n]", " ", match[0])
