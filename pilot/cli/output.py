"""The standard streams: any encoding works, and no text can drive the terminal."""

import codecs
import io
import json
import re
import sys

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_PLAINER = dict(zip("“”‘’…→←·•✓✗–—│─├└╭╮╰╯●○◆▌", "\"\"''.><-*+x--|-++++++*o*|", strict=True))


def safe(text: str) -> str:
    return _CONTROLS.sub("\N{REPLACEMENT CHARACTER}", text.replace("\r\n", "\n"))


def prepare_streams() -> None:
    codecs.register_error("plainer", _plainer)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="plainer", line_buffering=True)


def _plainer(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    return "".join(_PLAINER.get(character, "?") for character in error.object[error.start : error.end]), error.end


def print_json(value: object) -> None:
    """ASCII, so that it is the same in any locale. Pydantic models may stand anywhere in it."""
    print(json.dumps(value, default=lambda model: dict(model)), flush=True)


def report_error(message: str, exit_status: int, *, as_json: bool) -> None:
    if as_json:
        print_json({"type": "error", "message": message, "exit_status": exit_status})
    print(safe(message), file=sys.stderr)
