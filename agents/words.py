"""The user's words, numbered by sentence, so that models can point at them and need not retype them."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from pilot.base.errors import Refused
from pilot.base.text import clipped, one_line
from pilot.files.mentions import without_uploads
from pilot.schema.spec import Requirement
from pilot.schema.state import State

# A fenced block, or else up to the end of a line or of a sentence. Code in backticks is never cut.
_SENTENCE = re.compile(
    r"(?:```.*?```|(?:(?:\d+[.)]|[-*]) +)?(?:`[^`\n]*`|[^\n])+?(?:[.!?](?= +[^\sa-z])|[。！？]|(?=\n)|\Z))\s*",
    re.DOTALL,
)


class Sentence(NamedTuple):
    number: int
    message: int
    text: str
    """With the white space that follows it."""


@dataclass(frozen=True)
class Words:
    """What a prompt shows of the user's words and of the spec."""

    messages: dict[int, str]
    requirements: list[str]
    interface: str
    is_whole: bool


def sentences_of(state: State) -> tuple[Sentence, ...]:
    return _sentences(state.with_words().words)


@lru_cache(maxsize=4)
def _sentences(messages: tuple[str, ...]) -> tuple[Sentence, ...]:
    found = (
        (place, text) for place, words in enumerate(messages, 1) for text in _SENTENCE.findall(f"{words.strip()}\n")
    )
    return tuple(Sentence(number, *each) for number, each in enumerate(found, 1))


def pointed_at(spans: str, state: State) -> tuple[int, ...]:
    """The numbers in a text such as "3-5, 9"."""
    last, numbers = len(sentences_of(state)), set[int]()
    for span in filter(None, re.split(r"[,\s\[\]]+", spans)):
        ends = re.fullmatch(r"(\d{1,9})(?:[-–](\d{1,9}))?", span)
        if not ends or not 1 <= int(ends[1]) <= int(ends[2] or ends[1]) <= last:
            raise Refused(f'`sentences` takes numbers from 1 to {last}, as in "3-5, 9". {span!r} is none.')
        numbers.update(range(int(ends[1]), int(ends[2] or ends[1]) + 1))
    return tuple(sorted(numbers))


def spans_of(numbers: Collection[int]) -> str:
    runs = (
        [number for _, number in run] for _, run in groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0])
    )
    return ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def text_of(numbers: Collection[int], state: State) -> str:
    sentences = sentences_of(state)
    return " ".join(sentences[number - 1].text.strip().removeprefix("- ") for number in numbers)


def latest(state: State) -> tuple[int, ...]:
    """The sentences of the last message."""
    sentences = sentences_of(state)
    return tuple(each.number for each in sentences if each.message == sentences[-1].message)


def is_one_sentence(message: str) -> bool:
    """Files that are attached after it make no second one."""
    return len(_sentences((re.sub(r"(?:\s@\S+)+\s*$", "", message),))) == 1


def title_of(message: str) -> str:
    return one_line(without_uploads(message), 60)


def words_within(state: State, room: int) -> Words:
    """All of them if they fit. Otherwise a task gets its own part, and whoever specifies or plans gets the request."""
    sentences, spec = sentences_of(state), state.spec
    requirements = list(spec.requirements)
    own_text = sum(len(each.text) for each in requirements if each.text != each.source or not each.sentences)
    is_whole = sum(len(each.text) for each in sentences) + own_text + len(spec.interface) <= room
    shown = {each.number for each in sentences}
    if not is_whole:
        shown = {number for each in state.requests if each.status == "active" for number in each.sentences}
        if state.work.task and state.task.requirements:
            requirements = [each for each in requirements if each.id in state.task.requirements]
            shown = {number for each in requirements for number in each.sentences}
        elif not state.work.task:
            shown.update(latest(state))
    messages = groupby((each for each in sentences if each.number in shown), lambda each: each.message)
    return Words(
        messages={place: "".join(map(_numbered, group)).strip() for place, group in messages},
        requirements=[" ".join(_parts(each, shown, is_whole or bool(state.work.task))) for each in requirements],
        interface=spec.interface if is_whole else clipped(spec.interface, room // 2),
        is_whole=is_whole,
    )


def _numbered(sentence: Sentence) -> str:
    return f"[{sentence.number}]{chr(10) if sentence.text.startswith('```') else ' '}{sentence.text}"


def _parts(requirement: Requirement, shown: set[int], in_full: bool) -> Iterator[str]:
    yield f"{requirement.id}." + " (assumed)" * requirement.assumed
    is_in_sight = bool(requirement.sentences) and shown.issuperset(requirement.sentences)
    if is_in_sight:
        yield f"[{spans_of(requirement.sentences)}]"
    if not is_in_sight or requirement.text != requirement.source:
        yield requirement.text if in_full else one_line(requirement.text, 200)


def spelled_out(quote: str, state: State) -> str:
    """The sentences that it points at, if it is only their numbers."""
    with suppress(Refused):
        return text_of(pointed_at(quote, state), state)
    return quote


def is_quoted(quote: str, state: State) -> bool:
    """Whether it stands in the user's words or in the spec."""
    texts = [
        state.description,
        state.job.text,
        *state.words,
        state.spec.interface,
        *state.work.asked,
        state.task.details,
    ]
    texts += [each.text for each in state.spec.requirements]
    wanted = _bare(quote)
    return bool(wanted) and any(wanted in _bare(text) for text in texts)


def _bare(text: str) -> str:
    """A quote may carry the sentences' numbers, and the user's own words may hold the like: argv[1]."""
    return " ".join(re.sub(r"\[\d+\]", "", text).split())
