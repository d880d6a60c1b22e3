"""Notices a sample that recites an example's expected output in place of working it out."""

import re

from pilot.checking import Check
from pilot.context import Context
from pilot.examples import CommandExample, Invocation
from pilot.state import State
from pilot.tools.draft import Draft

_VARIANTS = 4
_CHOOSES = re.compile(r"\b(?:if|else|not)\b|[=!<>]=|\s[<>?]\s")


def is_parrot(state: State, context: Context, draft: Draft, code: str, example: CommandExample) -> bool:
    """The draft holds the code. It is run on other inputs, and its output must follow them."""
    run = example.runs[0]
    if len(example.runs) > 1 or not (run.args or run.stdin):
        return False
    if _singles_out(code, run):
        return True
    # A verdict, such as "invalid", may rightly be the same for every other input that is tried.
    if _is_a_verdict(code, run):
        return False
    draft.lay()
    try:
        return all(_passes(state, context, _varied(example, way)) for way in range(_VARIANTS))
    finally:
        draft.lift()


def _singles_out(code: str, run: Invocation) -> bool:
    """As in: if text == "the example": return "its result"."""
    given = [*run.args, *([run.stdin.strip().replace("\n", "\\n")] if run.stdin else [])]
    inputs = "|".join(map(re.escape, given))
    test = rf"==\W*(?:{inputs})(?![\w.])[^\n]*?\s*(?:return|print|console\.log)\W*{re.escape(run.output)}(?![\w.])"
    is_base_case = all(len(each) == 1 for each in (*given, run.output))
    return not is_base_case and bool(re.search(test, code))


def _is_a_verdict(code: str, run: Invocation) -> bool:
    is_words = bool(re.fullmatch(r"[^\W\d]+(?: [^\W\d]+){0,2}", run.output))
    return is_words and bool(_CHOOSES.search(re.split(r"\nif __name__", code)[0].replace("len(sys.argv) !=", "")))


def _passes(state: State, context: Context, example: CommandExample) -> bool:
    check = Check(id="variant", title="Another input", how=example, owner="model")
    return all(result.status == "passed" for result in context.checks.run(state, [check]))


def _varied(example: CommandExample, way: int) -> CommandExample:
    run, names = example.runs[0], {each.path for each in example.files}
    args = [
        each if each in names or re.match(r"--?[a-z]", each) else _other(each, way, place)
        for place, each in enumerate(run.args)
    ]
    files = [each.but(text=_other(each.text, way)) for each in example.files]
    return example.but(files=files, runs=[run.but(args=args, stdin=run.stdin and _other(run.stdin, way))])


def _other(text: str, way: int, place: int = 0) -> str:
    if way == _VARIANTS - 1:
        return "1" if re.search(r"\d", text) else "a"
    if re.search(r"\d", text):
        return re.sub(r"\d{1,9}", lambda number: str(int(number[0]) * (way + 1) + (way == 0) * (place + 1)), text)
    return (f"{text.rstrip()} {text}", text[: len(text) // 2], text[::-1].swapcase())[way]
