"""Where a conversation for the lab comes from: a stored call, or JSON."""

import json
from typing import Any

from pydantic import ValidationError

from pilot.base.errors import UsageError
from pilot.lab.experiment import Subject
from pilot.llm.messages import Message, Request
from pilot.store.record import Record

_SHAPE = 'Give a JSON array such as [{"role": "user", "content": "Hello"}].'


def stored_call(record: Record, call_id: int) -> Subject:
    call = record.calls.get(call_id) if 0 < call_id < 2**63 else None
    if call is None:
        raise UsageError(f"There is no model call {call_id}. `pilot show STEP` lists the calls of a step.")
    request = record.calls.request(call)
    request = request.model_copy(update={"messages": tuple(map(portable, request.messages))})
    recorded = portable(record.calls.message(call.reply)) if call.reply else None
    return Subject(request=request, call=call.id, agent=call.agent, recorded=recorded)


def portable(message: Message) -> Message:
    """Without the provider's own copy, which would be sent in place of an edited or redacted text."""
    return message.model_copy(update={"native": None})


def parse_json(text: str | bytes, what: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{what} is not valid JSON: {error}.") from error


def read_messages(listed: object) -> tuple[Message, ...]:
    """Messages as Pilot writes them, or as Chat Completions does."""
    if not isinstance(listed, list) or not listed:
        raise UsageError(f"There are no messages. {_SHAPE}")
    return tuple(_message(number, fields) for number, fields in enumerate(listed, 1))


def read_request(messages: object, options: object) -> Request:
    known = [name for name in Request.model_fields if name != "messages"]
    if not isinstance(options, dict) or not options.keys() <= set(known):
        raise UsageError(f"The options must be a JSON object with some of these keys: {', '.join(known)}.")
    try:
        return Request(messages=read_messages(messages), **options)
    except ValidationError as error:
        raise UsageError(f"The options cannot be used: {_first_problem(error)}.") from error


def plain_message(message: Message) -> dict[str, Any]:
    return message.model_dump(mode="json", exclude_defaults=True)


def _message(number: int, fields: Any) -> Message:
    try:
        translated = {
            "role": "system" if fields["role"] == "developer" else fields["role"],
            "text": fields["text"] if "text" in fields else _text(fields.get("content")),
            "answers": fields.get("answers") or fields.get("tool_call_id"),
            "tool_calls": [{**call, **call.get("function", {})} for call in fields.get("tool_calls") or ()],
        }
        return portable(Message.model_validate({**fields, **translated}))
    except ValidationError as error:
        raise UsageError(f"Message {number} cannot be used: {_first_problem(error)}.") from error
    except (KeyError, TypeError, AttributeError) as error:
        raise UsageError(f"Message {number} needs a role, and content that is text. {_SHAPE}") from error


def _text(content: Any) -> object:
    return "\n".join(part["text"] for part in content) if isinstance(content, list) else content or ""


def _first_problem(error: ValidationError) -> str:
    first = error.errors()[0]
    return f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
