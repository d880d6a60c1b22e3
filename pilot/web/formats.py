"""How values are written in a page."""

import json
import re
import shlex
from collections.abc import Callable
from datetime import UTC, datetime
from urllib.parse import quote

from pilot.base.text import clipped, counted, money, one_line
from pilot.checks.descriptions import describe
from pilot.files.text import escape_odd_bytes
from pilot.lab.subjects import plain_message
from pilot.llm.messages import Image
from pilot.schema.events import Spending
from pilot.timeline.views.conversations import arguments, json_object

_INVISIBLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")


def visible(value: object) -> object:
    """Control characters as escapes, so that no text can hide or reorder itself. Escaped markup passes as it is."""
    if type(value) is not str:
        return value
    return _INVISIBLE.sub(lambda found: ascii(found[0])[1:-1], escape_odd_bytes(value))


def price(spent: Spending) -> str:
    if not spent.unpriced_calls:
        return money(spent.cost)
    return f"over {money(spent.cost)}" if spent.cost else "unknown"


def moment(at: datetime) -> str:
    return at.replace(tzinfo=at.tzinfo or UTC).astimezone().strftime("%d %b %Y, %H:%M:%S").lstrip("0")


def indented(text: str) -> str:
    """JSON laid out for reading. Anything else stays as it is."""
    value = json_object(text)
    return text if value is None else json.dumps(value, indent=2, ensure_ascii=False)


def pattern_for(query: str) -> re.Pattern[str]:
    """In any case, and with any spacing between its words: a search box turns line breaks into spaces."""
    return re.compile("({})".format(r"\s+".join(map(re.escape, query.split()))), re.IGNORECASE)


def pieces(text: str, query: str) -> list[str]:
    """The text as it is shown, cut at each match of the query; every second piece is a match."""
    return pattern_for(query).split(str(visible(text))) if query else [text]


def shown_text(role: str, text: str) -> str:
    return indented(text) if role == "assistant" else text


def shown_arguments(text: str) -> list[tuple[str, str]]:
    return arguments(text, indent=2)


def image_source(image: Image) -> str:
    return f"data:{image.media_type if image.media_type in _IMAGE_TYPES else 'image/png'};base64,{image.base64}"


FILTERS: dict[str, Callable[..., object]] = {
    "arguments": shown_arguments,
    "clipped": clipped,
    "counted": counted,
    "described": describe,
    "grouped": "{:,}".format,
    "image_source": image_source,
    "in_url": lambda text: quote(text, safe="", errors="surrogateescape"),
    "moment": moment,
    "money": money,
    "one_line": one_line,
    "pieces": pieces,
    "plain_message": plain_message,
    "price": price,
    "seconds": "{:.1f} s".format,
    "shell": lambda words: shlex.join(map(str, words)),
    "shown_text": lambda message: shown_text(message.role, message.text),
    "words": lambda name: name.replace("_", " "),
}
