"""Says in one line how a conversation was edited, so that experiments can be told apart."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import takewhile, zip_longest

from pilot.base.text import one_line
from pilot.llm.messages import Message, Request

_MOST_NAMED = 3
_QUOTED = 50


def describe_edit(before: Request, after: Request) -> str:
    """Empty if there is none."""
    edits = [*_of_messages(before.messages, after.messages), *_of_options(before, after)]
    more = [f"and {len(edits) - _MOST_NAMED} more"] if len(edits) > _MOST_NAMED else []
    return "; ".join([*edits[:_MOST_NAMED], *more])


def _of_messages(before: tuple[Message, ...], after: tuple[Message, ...]) -> Iterator[str]:
    olds, news = ([(each.role, _whole(each)) for each in messages] for messages in (before, after))
    for kind, start, stop, new_start, new_stop in SequenceMatcher(None, olds, news, autojunk=False).get_opcodes():
        if kind == "equal":
            continue
        for offset, (old, new) in enumerate(zip_longest(olds[start:stop], news[new_start:new_stop])):
            number = new_start + offset + 1
            if new is None:
                yield f"message {start + offset + 1} removed"
            elif old is None:
                yield f"message {number} added: {_quoted(new[1].split())}"
            elif old[1] == new[1]:
                yield f"message {number}: {old[0]} → {new[0]}"
            else:
                yield f"message {number}: {_difference(old[1].split(), new[1].split())}"


def _of_options(before: Request, after: Request) -> Iterator[str]:
    for name in Request.model_fields:
        if name != "messages" and (value := getattr(after, name)) != getattr(before, name):
            yield f"{name} {value}" if isinstance(value, int | float) else f"{name} changed"


def _whole(message: Message) -> str:
    return "\n".join([message.text, *(f"{call.name} {call.arguments}" for call in message.tool_calls)])


def _difference(old: list[str], new: list[str]) -> str:
    """The words between the beginning and the end that both share."""
    start = _shared(old, new)
    end = _shared(old[start:][::-1], new[start:][::-1])
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    if old and new:
        return f"{_quoted(old)} → {_quoted(new)}"
    return f"added {_quoted(new)}" if new else f"removed {_quoted(old)}" if old else "its spacing"


def _shared(one: list[str], other: list[str]) -> int:
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False)))


def _quoted(words: list[str]) -> str:
    return f"“{one_line(' '.join(words), _QUOTED)}”"
