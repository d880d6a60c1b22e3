"""Notices a sample that recites an example's expected output in place of working it out."""

import re
from collections.abc import Iterator

from pilot.context.context import Context
from pilot.schema.checks import Check
from pilot.schema.examples import CommandExample, CommandRun
from pilot.schema.state import State
from pilot.tools.draft import Draft

_WAYS = 4
_WORDS = r"[^\W\d]+(?: [^\W\d]+){0,3}"
_DECIDES = re.compile(r"\b(?:if|in|not|all|any|bool)\b|[=!<>]=|\s[<>?]\s")
_PLUMBING = re.compile(r".*(?:argv|__name__).*")


def is_hardcoded(state: State, context: Context, draft: Draft, code: str, example: CommandExample) -> bool:
    """The draft holds the code. It is run on other inputs, and its output must follow them."""
    run = example.runs[0]
    if len(example.runs) > 1 or not (run.args or run.stdin):
        return False
    if _singles_out(code, run):
        return True
    # A verdict, such as "invalid", may rightly be the same for every other input that is tried.
    if _is_a_verdict(code, run):
        return False
    repeats = 0
    for variant in _variants(example):
        if _passes(state, context, draft, variant):
            repeats += 1
        elif _passes(state, context, draft, variant.but(runs=[variant.runs[0].but(match="contains", output="")])):
            return False
    # The rest made it fail, as a date that does not exist would, and that shows nothing either way.
    return repeats >= _WAYS or (repeats > 0 and run.output in code)


def _singles_out(code: str, run: CommandRun) -> bool:
    """As in: if text == "the example": return "its result"."""
    given = [*run.args, *([run.stdin.strip().replace("\n", "\\n")] if run.stdin else [])]
    inputs = "|".join(map(re.escape, given))
    test = rf"==\W*(?:{inputs})(?![\w.])[^\n]*?\s*(?:return|print|console\.log)\W*{re.escape(run.output)}(?![\w.])"
    is_base_case = all(len(each) == 1 for each in (*given, run.output))
    return not is_base_case and bool(re.search(test, code))


def _is_a_verdict(code: str, run: CommandRun) -> bool:
    if run.output.casefold() in ("true", "false"):
        return bool(_DECIDES.search(_PLUMBING.sub("", code)))
    verdicts = {
        found[1] for found in re.findall(rf"""(?:return|else|print\(|log\(|[?:=])\s*(["'])({_WORDS})\1""", code)
    }
    return run.output in verdicts and len(verdicts - {"__main__"}) > 1


def _passes(state: State, context: Context, draft: Draft, example: CommandExample) -> bool:
    check = Check(id="variant", title="Another input", how=example, owner="model")
    return all(result.status == "passed" for result in context.checks.run(state, [check], on=draft))


def _variants(example: CommandExample) -> Iterator[CommandExample]:
    run, names = example.runs[0], {each.path for each in example.files}
    for way in range(_WAYS):
        args = [
            each if each in names or re.match(r"--?[a-z]", each) else _other(each, way, place)
            for place, each in enumerate(run.args)
        ]
        files = [each.but(text=_other(each.text, way)) for each in example.files]
        yield example.but(files=files, runs=[run.but(args=args, stdin=run.stdin and _other(run.stdin, way))])
    if len(run.args) > 1:
        yield example.but(runs=[run.but(args=run.args[:-1])])


def _other(text: str, way: int, place: int = 0) -> str:
    if way == _WAYS - 1:
        return "1" if re.search(r"\d", text) else "a"
    if re.search(r"\d", text):
        return re.sub(r"\d{1,9}", lambda number: str(int(number[0]) * (way + 1) + (way == 0) * (place + 1)), text)
    return (f"{text.rstrip()} {text}", text[: len(text) // 2], text[::-1].swapcase())[way]
