"""How a question that was worded for the terminal is put in a form."""

from pilot.schema.questions import Option, Question

# The page has its own Stop, and cannot hand the app a terminal.
_LEFT_OUT = ("stop", "run")
# These only lead to a prompt for words, and the form has a box for them already.
_ASK_FOR_WORDS = ("change", "hint", "c")


def offered(question: Question) -> list[Option]:
    hidden = {*_LEFT_OUT, *(_ASK_FOR_WORDS if question.takes_text else ())}
    options = (each for each in question.options if each.id not in hidden or each.id == question.recommended)
    return [each.but(label=each.label.removesuffix(" in my editor")) for each in options]


def words_label(question: Question) -> str:
    return next((each.label for each in question.options if each.id in _ASK_FOR_WORDS), "Answer in your own words")
