"""Reads examples out of a description, as people write them. No model is involved."""

import re
from functools import cache

from pilot.base.text import one_line
from pilot.context.context import Context
from pilot.schema.examples import CommandExample
from pilot.schema.questions import choose

from .inputs import QUOTED, Asker, command_example, example_of, unescaped, value_of

_SESSION = re.compile(r"^[ \t]*\$ (.+)\n((?:[ \t]*(?![ \t]|\$ |```)\S.*(?:\n|\Z))+)", re.MULTILINE)
_LABELLED = re.compile(r"(?i)\b(input|arguments?):\s*(\S.*?)[\s,;.]*\b(?:expected )?output:\s*")
_CLAUSE_END = re.compile(r"(?<!e\.g)(?<!i\.e)[.!?;](?:\s+|$)|\n\s*(?:\n|[-*] )")
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)\s+|\n\s*(?:\n|[-*] )")
_ASKING = re.compile(r"(?i)^(?:please )?(?:I (?:want|need|would like)|(?:make|write|build|create)(?: me)?) (?=an? )")
_HEADLINE_CHARACTERS = 60
_CUE = re.compile(r"(?i)(?:\bfor (?:example|instance)\b|\be\.g\.|\bexamples?:|\bso that\b|(?:^|(?<=, ))so\b|:\s)[,:]?")
_RESULT = re.compile(
    r"(?i)\s*(?:-+>|=>|→)\s*|\s(?:(?:should|must|will|would) )?(?:(?:print|output|give|return|become|produce|yield|show"
    r"|display|answer)s?(?: out)?|results? in|turns? into|(?:the )?(?:output|result|answer) (?:is|(?:should|must) be)"
    r"|(?:should|must) be):?\s+"
)
_INPUT_LAST = re.compile(r"(?i)\s(?:for|given|when given|when run (?:with|as|on))\s")
_NEXT_EXAMPLE = re.compile(r",? (?:and|but|while|whereas) |, |\n")
_BEFORE_OUTPUT = re.compile(r"(?i)^(?:(?:just|only|exactly|the (?:\w+ )?(?:lines?|text|number|string|word)),?:? )+")
_AFTER_OUTPUT = re.compile(r"(?i),? (?:because|since|and nothing else|on (?:one|a single) line)\b.*|, which .*| \(.*")
_ON_LINES = re.compile(r"(?i),? (?:(?:each )?on (?:\w+ )?(?:separate|own|two|three|four|five)? ?lines?|one per line).*")
_LIST_SEPARATOR = re.compile(r",? (?:and then|and|then) |, ")
_RULE = re.compile(r"(?i)\b(?:or|otherwise|unless|instead|every|multiples?)\b")
_PROSE = re.compile(r"(?i)(?:the|an?|its?|their|them|how|whether|each|every|all|what|that) ")
# A quotation is set aside while the sentence around it is read, and one character stands in for it.
_FIRST_STAND_IN = 0xF0000
_STAND_IN = re.compile("[\U000f0000-\U000ffffd]")


def examples_in(words: str, ask: Asker = lambda _first, _line: False) -> list[CommandExample]:
    """With nobody to `ask`, a first word that may be input is kept."""
    found = [command_example(line, [], _dedented(output), words) for line, output in _SESSION.findall(words)]
    text = _Text(_SESSION.sub("", words))
    labelled = _LABELLED.sub(lambda label: f". For example, with the {label[1]} {label[2]} it prints ", text.masked)
    for sentence in _CLAUSE_END.split(labelled):
        found += _in_sentence(sentence, text, words, ask)
    return list(dict.fromkeys(filter(None, found)))


def asking_the_user(context: Context) -> Asker:
    """A wrong guess would become a check in the user's name, so `--yes` does not answer this."""

    @cache
    def ask(first: str, line: str) -> bool:
        question = choose(
            f"In your example `{line}`, what is `{first}`?",
            takes_text=False,
            input="A part of the input",
            program="The name of the program",
        )
        return context.ask(question.but(stuck=True)).choice == "program"

    return ask


def sentences_in(words: str) -> list[str]:
    text = _Text(words)
    return [text.restored(each).strip() for each in _SENTENCE_END.split(text.masked) if each.strip()]


def headline(sentence: str) -> str:
    """What the sentence asks for, short enough for a title."""
    wanted = _ASKING.sub("", sentence.strip()).removesuffix(".") or sentence
    clauses = re.split(r"[,:(] ?", wanted)
    if len(wanted) > _HEADLINE_CHARACTERS and len(clauses[0].split()) > 2:
        wanted = clauses[0]
    return one_line(wanted[:1].upper() + wanted[1:], _HEADLINE_CHARACTERS)


class _Text:
    def __init__(self, words: str) -> None:
        self._quotations: list[str] = []
        self.masked = QUOTED.sub(self._set_aside, _STAND_IN.sub("", words))

    def _set_aside(self, found: re.Match[str]) -> str:
        self._quotations.append(found[0])
        return chr(_FIRST_STAND_IN + len(self._quotations) - 1)

    def quotations(self, part: str) -> list[str]:
        return [self._quotations[ord(mark) - _FIRST_STAND_IN] for mark in _STAND_IN.findall(part)]

    def restored(self, part: str) -> str:
        return _STAND_IN.sub(lambda mark: self.quotations(mark[0])[0], part)


def _in_sentence(sentence: str, text: _Text, words: str, ask: Asker) -> list[CommandExample | None]:
    cue = max(_CUE.finditer(sentence), key=lambda each: (each[0][0] != ":", -each.start()), default=None)
    if cue and _RESULT.search(f" {sentence[cue.end() :]}"):
        sentence = sentence[cue.end() :]
        sentence = sentence.rstrip(")") if sentence.count(")") > sentence.count("(") else sentence
    else:
        cue = None
    found = []
    for given, result in _pairs(f" {sentence}"):
        if not _STAND_IN.search(given) and not re.search(r"\d", given) and (last := _INPUT_LAST.search(result)):
            given, result = f"with {result[last.end() :]}", result[: last.start()]
        is_plain = bool(cue) or bool(
            re.match(r"(?i)\s*(?:given|running|(?:with|for) (?:the )?(?:argument|input))", given)
        )
        output = _output(result, text)
        if output and (is_plain or not _is_a_rule(given, result)):
            around = " ".join(_STAND_IN.sub("\0", given).split())
            found.append(example_of(text.quotations(given), around, output, words, ask, is_announced=is_plain))
    return found


def _pairs(sentence: str) -> list[tuple[str, str]]:
    """What stands before and after each word like "prints"."""
    first, *rest = _RESULT.split(sentence)
    pairs = []
    for index, part in enumerate(rest, 1):
        result, *following = _NEXT_EXAMPLE.split(part, maxsplit=1) if index < len(rest) else [part]
        pairs.append((first, result))
        first = "".join(following)
    return pairs


def _is_a_rule(given: str, result: str) -> bool:
    """As in: prints "even" or "odd"."""
    return bool(_RULE.search(f"{given} {result}") or re.search(r"\b(?:if|when)\b", result))


def _output(result: str, text: _Text) -> str:
    result = _AFTER_OUTPUT.sub("", result.strip())
    is_lines = bool(_ON_LINES.search(result) or re.match(r"(?i)the (?:\w+ )?lines\b", result))
    result = _BEFORE_OUTPUT.sub("", _ON_LINES.sub("", result))
    if _STAND_IN.match(result):
        listed = re.match(rf"{_STAND_IN.pattern}(?:(?:{_LIST_SEPARATOR.pattern}){_STAND_IN.pattern})*", result)
        return "\n".join(unescaped(value_of(each)) for each in text.quotations(listed[0] if listed else result))
    if _PROSE.match(result):
        return ""
    return "\n".join(_LIST_SEPARATOR.split(result)) if is_lines else _dedented(text.restored(result))


def _dedented(text: str) -> str:
    return "\n".join(line.strip() for line in text.strip().splitlines())
