"""A small model invents requirements, so its spec is the user's own sentences and examples."""

import re
from collections.abc import Sequence

from pilot.base.text import one_line
from pilot.context.context import Context
from pilot.schema.checks import Check
from pilot.schema.examples import CommandExample
from pilot.schema.questions import Question, choose
from pilot.schema.spec import Requirement, Spec, SpecChange
from pilot.schema.state import State

from ..own_files import write_own_files
from .examples import asking_the_user, examples_in, headline, sentences_in
from .extraction import extracted_example
from .inputs import same_input

_BEYOND = re.compile(
    r"(?i)\b(?:web ?(?:app|site|page|service)s?|server|api|database|sqlite|log[ -]?in|sign[ -]?(?:in|up)|gui|browser"
    r"|dashboard|game|flask|django|react|scrap(?:es?|er)|downloads?|between runs|to-?do list|sub-?commands)\b"
)
_MOST_WORDS = 100
_HOW_TO_GIVE_ONE = "Write an input and its result, as in: `tool INPUT` prints `RESULT`"


def specify_literally(state: State, context: Context) -> SpecChange:
    said = [state.wish, *map(_as_words, state.amendments)]
    if not state.amendments:
        _warn_if_beyond(state.wish, context)
    examples = _examples(said, context)
    is_checked = any(check.task is None and check.id not in state.passed for check in state.live_checks)
    while not examples and not is_checked and (answer := _ask_for_example(context)) is not None:
        examples = _examples([answer], context)
        said += [answer] if examples else []
    known = [each.text for each in state.spec.requirements]
    sentences = list(dict.fromkeys(sentence for words in said for sentence in sentences_in(words)))
    first = int(state.next_requirement_id[1:])
    new = [each for each in sentences if each not in known] or ([] if state.amendments else [state.wish])
    requirements = tuple(Requirement(id=f"R{n}", text=text, source=text) for n, text in enumerate(new, first))
    examples = [each for each in examples if each not in [check.how for check in state.live_checks]]
    obsolete = _superseded(state, context, examples)
    shown = [*(state.spec.requirements if obsolete else ()), *requirements] if examples else []
    summary = state.spec.summary or next(iter(sentences), state.wish)
    name = state.spec.name or headline(summary)
    return SpecChange(
        spec=Spec(name=name, summary=summary, interface=state.spec.interface, requirements=requirements),
        checks=_checks(state, examples, [each.id for each in shown]),
        obsolete=obsolete,
    )


def with_examples_from(state: State, context: Context, words: str) -> State:
    """An example in a hint, or in a request at review, becomes a check of the task at hand."""
    found = examples_in(words, asking_the_user(context))
    examples = [each for each in found if each not in [check.how for check in state.live_checks]]
    if not examples:
        if not state.work.stuck:
            context.note("You gave no example, so no check will show this change. Try the app.", warning=True)
        return state
    for check in state.live_checks:
        if any(same_input(check.how, each) for each in examples):
            remark = f"{check.id} was replaced by your later example for the same input."
            state = state.with_check(check.but(withdrawn=remark)).but(remarks=(*state.remarks, remark))
    checks = _checks(state, examples, [each.id for each in state.spec.requirements])
    state = state.but(checks=(*state.checks, *(each.but(task=state.work.task) for each in checks)))
    return write_own_files(state, context).working(checked="")


def _warn_if_beyond(words: str, context: Context) -> None:
    found = _BEYOND.search(words)
    if found or len(words.split()) > _MOST_WORDS:
        why = f"it mentions “{found[0]}”" if found else "it is long"
        context.note(
            f"This request is probably beyond a small model: {why}. Such a model manages one-file tools that turn "
            "an input into an output. For more, name a stronger one with --model.",
            warning=True,
        )


def _as_words(amendment: str) -> str:
    """Of a spec edited by hand, which comes as a diff, the lines that were added."""
    if "\n@@ " not in amendment:
        return amendment
    return "\n\n".join(re.findall(r"(?m)^\+(?:- )?(?:\*\*R\d+\*\* )?(.+)", amendment))


def _examples(said: Sequence[str], context: Context) -> list[CommandExample]:
    """A later example with the same input, or the same result, corrects an earlier one."""
    examples: list[CommandExample] = []
    for words in said:
        found = examples_in(words, asking_the_user(context)) or list(filter(None, [extracted_example(words, context)]))
        examples = [
            old
            for old in examples
            if not any(same_input(old, new) or old.runs[0].output == new.runs[0].output for new in found)
        ] + found
    return examples


def _ask_for_example(context: Context) -> str | None:
    question = choose(
        "Pilot found no example in your words. A small model's code is often wrong, and only an example can show it.",
        detail=_HOW_TO_GIVE_ONE,
        example="Give an example",
        unchecked="Go on without one",
        stop="Stop for now",
    )
    reply = context.ask(question.but(stuck=True))
    if reply.choice == "unchecked":
        return None
    return (reply.text or context.ask(Question(kind="text", text=_HOW_TO_GIVE_ONE, stuck=True)).text).strip()


def _superseded(state: State, context: Context, examples: Sequence[CommandExample]) -> tuple[str, ...]:
    """A small model cannot tell whether a change overturns an earlier example, so the user is asked."""
    earlier = [check for check in state.live_checks if isinstance(check.how, CommandExample)]
    clashing = tuple(check.id for check in earlier if any(same_input(check.how, each) for each in examples))
    others = [check for check in earlier if check.id in state.passed and check.id not in clashing]
    if not others or not examples:
        return clashing
    question = choose(
        "Do the earlier examples still hold after this change?",
        detail="\n".join(f"{each.id} {each.title}" for each in others),
        takes_text=False,
        hold="Yes, they must still pass",
        obsolete="No, their results change too",
    )
    return clashing if context.ask(question).choice == "hold" else (*clashing, *(each.id for each in others))


def _checks(state: State, examples: Sequence[CommandExample], requirements: Sequence[str]) -> tuple[Check, ...]:
    return tuple(
        Check(id=f"C{number}", title=_title(example), how=example, owner="user", requirements=tuple(requirements))
        for number, example in enumerate(examples, int(state.next_check_id[1:]))
    )


def _title(example: CommandExample) -> str:
    run = example.runs[0]
    given = one_line(" ".join([*run.args, run.stdin]), 30) or "No input"
    return f"{given} → {one_line(run.output, 30)}"
