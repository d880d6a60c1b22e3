"""Turns the words for an example's input into arguments, standard input and files."""

import re
import shlex
from collections.abc import Callable
from typing import TypeAlias

from pilot.schema.examples import CommandExample, CommandRun, Fixture

QUOTED = re.compile(
    r"""```(?s:.*?)```|`[^`]+`|"[^"]*"|“[^”]*”|«[^»]*»|‘[^’]*’|(?<!\w)'(?:[^'\n]|(?<=\w)'(?=\w))*'(?!\w)"""
)
NUMBER = re.compile(r"[-+]?\d+(?:\.\d+)?")

_STDIN = re.compile(r"(?i)\b(?:standard input|stdin|pip(?:ed?|ing))\b")
_NOUNS = r"(?:arguments?|inputs?|text|string|sentence|words?|numbers?|lines?|values?|list)"
_LEAD_IN = re.compile(
    r"(?i)^(?:(?:and|if|when|it|is|you|I|given|with|for|on|run|running|called|calling|passing|typing|entering|piping"
    rf"|(?:(?:the|an?) )?(?:(?:two|three|four|five|single|standard) )?{_NOUNS}(?: of)?|stdin)[,:]? )+"
)
_LEAD_OUT = re.compile(
    r"(?i)(?:,? (?:it|then|the (?:program|tool|script)|(?:on|from|as|to|in) (?:its )?(?:standard input|stdin|input)"
    r"|as (?:its |the |an )?arguments?|piped in|(?:on )?(?:separate|\w+) lines|one per line))*[,:]?$"
)
_SEPARATOR = re.compile(r",? and |, | ")
_INTERPRETER = re.compile(r"(?:\S*/)?(?:python[\d.]*|node)")
_SCRIPT = re.compile(r"\./\S+|\S+\.(?:py|js)")
_FILE_NAME = re.compile(r"[\w-]+\.(?:txt|csv|tsv|json|md|log|ini|toml|ya?ml|xml|html)")
_PROGRAM_NAMES = ("app", "main", "prog", "program", "script", "tool")
_PLAIN_WORD = re.compile(r"[^\W\d_]+(?:['-][^\W\d_]+)*")

Asker: TypeAlias = Callable[[str, str], bool]
"""Given a first word and its line, says whether that word is the program's name. Only the user can know."""


def example_of(
    quotations: list[str], around: str, output: str, words: str, ask: Asker, *, is_announced: bool
) -> CommandExample | None:
    """`around` is the phrase for the input, with NUL for each quotation. `words` is the whole description."""
    bare = _LEAD_OUT.sub("", _LEAD_IN.sub("", f"{around} ").strip())
    is_data = bool(re.search(rf"(?i)\b{_NOUNS}:? \0|\0 (?:on|as|from) ", around))
    reads_stdin = mentions_stdin(words) and not re.search(r"(?i)\bargument", around)
    if re.search(r"(?i)\bno (?:arguments?|input)\b", around):
        return example([], "", output)
    first = bare.partition(" ")[0]
    if _runs_a_script(first) or first == "echo":
        typed = iter(quotations)
        return example(*_command(re.sub("\0", lambda _: shlex.quote(value_of(next(typed))), bare)), output)
    if not quotations:
        return _from_bare_words(bare, around, output, words, reads_stdin=reads_stdin, is_announced=is_announced)
    if not is_announced and re.search(r"(?i)\b(?:reads?|takes?|that|which)\b", around):
        return None
    command = next((each for each in quotations if _is_command(each, output, words, ask, is_data=is_data)), None)
    values = [unescaped(value_of(each)) for each in quotations if each != command]
    if command:
        return command_example(value_of(command), values, output, words)
    if reads_stdin:
        return example([], _lines(values), output)
    if re.search(r"(?i)\bfile\b", around) and re.search(r"(?i)\b(?:contain|hold)", around):
        name = next(iter(_FILE_NAME.findall(" ".join([around, *values]))), "input.txt")
        return example([name], "", output, Fixture(path=name, text=_lines([each for each in values if each != name])))
    return example(_arguments(quotations, bare, words), "", output)


def command_example(line: str, values: list[str], output: str, words: str) -> CommandExample | None:
    """`line` starts with the program's name. `values` are what it reads, from a file that it names or as input."""
    args, piped = _command(line)
    names = [each for each in args if _FILE_NAME.fullmatch(each)]
    if names and re.search(r"(?i)\bfile\b", words):
        contents = [each for each in values if each not in names]
        return example(args, "", output, Fixture(path=names[0], text=_lines(contents))) if contents else None
    return example(args, piped or _lines(values), output)


def example(args: list[str], stdin: str, output: str, *files: Fixture) -> CommandExample:
    return CommandExample(files=files, runs=(CommandRun(args=tuple(args), stdin=stdin, match="exact", output=output),))


def same_input(one: object, other: object) -> bool:
    if not isinstance(one, CommandExample) or not isinstance(other, CommandExample):
        return False
    inputs = [(each.files, [(run.args, run.stdin) for run in each.runs]) for each in (one, other)]
    return inputs[0] == inputs[1]


def mentions_stdin(words: str) -> bool:
    return bool(_STDIN.search(words))


def value_of(quotation: str) -> str:
    return re.sub(r"^\w*\n", "", quotation[3:-3]).strip("\n") if quotation.startswith("```") else quotation[1:-1]


def unescaped(text: str) -> str:
    return text.replace("\\n", "\n").replace("\\t", "\t")


def _from_bare_words(
    bare: str, around: str, output: str, words: str, *, reads_stdin: bool, is_announced: bool
) -> CommandExample | None:
    parts = [part for part in _SEPARATOR.split(bare) if part]
    has_digits = [bool(re.search(r"\d", part)) for part in parts]
    if not parts or re.match(r"(?i)(?:it|the|an?|this)$", parts[0]):
        return None
    if has_digits[1:] and all(has_digits[1:]):
        is_name = not has_digits[0] and bare == around.strip() == " ".join(parts)
        parts = parts[1:] if is_name else parts
    elif not all(has_digits):
        if any(has_digits) or not is_announced:
            return None  # Numbers among words, as in "a bill of 50 and a tip of 20", take a model to sort out.
        parts = parts if _takes_several(words) else [bare]
    if not reads_stdin:
        return example(parts, "", output)
    is_listed = bare != " ".join(parts)
    is_lines = re.search(r"(?i)\blines\b", around) or (is_listed and re.search(r"(?i)\bline", words))
    return example([], _lines(parts if is_lines else [bare]), output)


def _arguments(quotations: list[str], bare: str, words: str) -> list[str]:
    if len(quotations) == 1 and bare == "\0":
        value = value_of(quotations[0])
        has_shell_syntax = QUOTED.search(value) or " -" in f" {value}"
        is_typed = quotations[0][0] == "`" and (_takes_several(words) or has_shell_syntax)
        is_numbers = all(map(NUMBER.fullmatch, value.split())) and _takes_several(words)
        return _split(value) if is_typed or is_numbers else [value]
    values = iter(map(value_of, quotations))
    return [next(values) if part == "\0" else part for part in re.findall(rf"\0|(?<![\w.]){NUMBER.pattern}", bare)]


def _takes_several(words: str) -> bool:
    return bool(re.search(r"(?i)\b(?:arguments|args|numbers|integers|two (?:words|strings))\b", words))


def _is_command(quotation: str, output: str, words: str, ask: Asker, *, is_data: bool) -> bool:
    """Whether it starts with the name of a program, where it might also start with the first argument."""
    line = value_of(quotation).removeprefix("$ ")
    first, *rest = _split(line) or [""]
    if _runs_a_script(first) or re.match(r"(?:echo|printf) .*\|", line):
        return True
    may_be_typed = quotation[0] == "`" and not is_data
    if not may_be_typed or not re.fullmatch(r"[a-z][\w-]*", first):
        return False
    if first in _PROGRAM_NAMES:
        return True
    if not rest or _shows_in_output([first, *rest], output) or _is_an_operation(first, words):
        return False
    is_named = len(first) > 2 and bool(re.search(rf"\b{first[:4]}", _prose(words)))
    starts_with_two_words = bool(_PLAIN_WORD.fullmatch(rest[0])) and not QUOTED.search(line)
    if is_named or not starts_with_two_words:
        return True
    is_phrase = len(rest) > 1 and all(map(_PLAIN_WORD.fullmatch, rest))
    if is_phrase and rest[0].casefold() not in output.casefold():
        return False
    return ask(first, line)


def _runs_a_script(first: str) -> bool:
    return bool(_INTERPRETER.fullmatch(first) or _SCRIPT.fullmatch(first))


def _shows_in_output(parts: list[str], output: str) -> bool:
    """Whether the first of the parts is in the output: whole, or as the first of their initials."""
    shown = re.findall(r"[\w-]+", output.casefold())
    initials = "".join(part[:1] for part in parts).casefold()
    return parts[0] in shown or "".join(shown) == initials


def _is_an_operation(first: str, words: str) -> bool:
    """Whether the description offers it as something that the program can be told to do."""
    prose = _prose(words)
    has_operations = re.search(r"\b(?:operation|sub-?command|a command\b(?!.line))", prose)
    return f"`{first}`" in words or bool(has_operations and re.search(rf"\b{first}\b", prose))


def _prose(words: str) -> str:
    return QUOTED.sub("", words).casefold()


def _command(line: str) -> tuple[list[str], str]:
    """The arguments of a command line, and what is piped into it."""
    parts, piped = _split(line.removeprefix("$ ")), ""
    if parts[:1] in (["echo"], ["printf"]) and "|" in parts:
        bar = parts.index("|")
        piped = _lines([unescaped(" ".join(each for each in parts[1:bar] if each not in ("-e", "-n")))])
        parts = parts[bar + 1 :]
    return parts[2 if parts and _INTERPRETER.fullmatch(parts[0]) else 1 :], piped


def _split(line: str) -> list[str]:
    try:
        return shlex.split(line)
    except ValueError:
        return line.split()


def _lines(values: list[str]) -> str:
    return "".join(value.removesuffix("\n") + "\n" for value in values)
