"""Token counts without a tokenizer."""

import json
import re
from collections.abc import Iterable

from pilot.llm.messages import Message, Request, Schema

_PER_MESSAGE = 8
_PER_IMAGE = 1_600
_DIGITS = b"0123456789"
_PADDING = re.compile(r"(\W)\1+")


def estimate_tokens(text: str) -> int:
    """Errs high: three ASCII characters a token, but one for each digit and for every two bytes of other scripts."""
    plain = text.encode("ascii", "ignore")
    other_bytes = len(text.encode("utf-8", "replace")) - len(plain)
    letters = len(plain.translate(None, _DIGITS))
    return (letters + 2) // 3 + len(plain) - letters + (other_bytes + 1) // 2


def estimate_request(request: Request) -> int:
    schemas = (*request.tools, request.decision) if request.decision else request.tools
    return sum(map(estimate_message, request.messages)) + estimate_tokens(schema_text(schemas) + request.opening)


def estimate_message(message: Message) -> int:
    return _PER_MESSAGE + estimate_tokens(message_text(message)) + _PER_IMAGE * len(message.images)


def fewest_tokens(text: str) -> int:
    """Errs low: an endpoint that reports less than this did not read all of the text."""
    return len(_PADDING.sub(r"\1", text)) // 6


def message_text(message: Message) -> str:
    return message.text + "".join(call.name + call.arguments for call in message.tool_calls)


def schema_text(schemas: Iterable[Schema]) -> str:
    return "".join(each.name + each.description + json.dumps(each.shape, ensure_ascii=False) for each in schemas)
