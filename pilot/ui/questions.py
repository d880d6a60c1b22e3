"""How a question that was worded for the terminal is put in a form."""

from pilot.base.errors import UsageError
from pilot.schema.questions import Option, Question

_NEEDS_TERMINAL = "run"
# The page has its own Stop, and shows the diff and its hunks unasked.
_LEFT_OUT = (_NEEDS_TERMINAL, "stop", "diff", "hunks")
# These only lead to a prompt for words, and the form has a box for them already.
_ASK_FOR_WORDS = ("change", "hint", "c")


def offered(question: Question) -> list[Option]:
    hidden = {*_LEFT_OUT, *(_ASK_FOR_WORDS if question.takes_text else ())}
    options = (each for each in question.options if each.id not in hidden or each.id == question.recommended)
    return [each.but(label=reworded(each.label)) for each in options]


def reworded(label: str) -> str:
    return label.removesuffix(" in my editor")


def words_label(question: Question) -> str:
    return next((each.label for each in question.options if each.id in _ASK_FOR_WORDS), "Answer in your own words")


def refuse_terminal_only(question: Question, typed: str) -> None:
    """Typed words can name an option that has no button."""
    if any(each.id == _NEEDS_TERMINAL for each in question.options) and question.read(typed).choice == _NEEDS_TERMINAL:
        raise UsageError("That needs a terminal. Start the app there with `pilot run`, and then answer here.")
