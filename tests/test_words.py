"""Models point at the user's sentences by number, so no character may be lost and no number may move."""

from hypothesis import given
from hypothesis import strategies as st

from pilot.agents.words import latest, pointed_at, sentences_of, spans_of, words_within
from pilot.schema.state import Job, State

PIECES = [
    "Word",
    "word",
    " ",
    "\n",
    "\r\n",
    "\t",
    ". ",
    "!",
    "?",
    "。",
    "`",
    "```",
    "- ",
    "1. ",
    "2) ",
    "[3]",
    "\u2028",
]
TEXTS = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=30).map("".join).filter(str.strip)
MESSAGES = st.lists(TEXTS, min_size=1, max_size=4, unique=True)


def having_heard(*messages):
    return State(job=Job(kind="change")).with_words(*messages)


@given(MESSAGES)
def test_no_character_is_lost_but_the_space_around_a_message(messages):
    sentences = sentences_of(having_heard(*messages))
    for place, message in enumerate(messages, 1):
        assert "".join(each.text for each in sentences if each.message == place) == f"{message.strip()}\n"
    shown = words_within(having_heard(*messages), 10_000).messages
    assert all(each.text.strip() in shown[each.message] for each in sentences)


@given(MESSAGES, st.data())
def test_a_later_message_moves_no_number_and_is_the_latest_even_if_it_was_said_before(messages, data):
    message = data.draw(TEXTS | st.sampled_from(messages))
    before, after = sentences_of(having_heard(*messages)), having_heard(*messages).with_words(message)
    sentences = sentences_of(after)
    assert sentences[: len(before)] == before
    assert [each.number for each in sentences] == list(range(1, len(sentences) + 1))
    assert "".join(sentences[number - 1].text for number in latest(after)) == f"{message.strip()}\n"


@given(st.sets(st.integers(1, 20)))
def test_spans_are_read_as_they_are_written(numbers):
    assert pointed_at(spans_of(numbers), having_heard("Yes. " * 20)) == tuple(sorted(numbers))


def test_sentences_end_where_a_reader_ends_them():
    parts = [
        "Use e.g. this. ",
        "Run `a. B` now!\n",
        "1. First\n",
        "- Second\n",
        "```\nOne. Two\n```\n",
        "好。",
        "End\n",
    ]
    assert [each.text for each in sentences_of(having_heard("".join(parts)))] == parts
