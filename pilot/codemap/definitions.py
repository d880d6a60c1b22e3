"""Finds a file's definitions: by its grammar where there is one, and by plain text where that gives out."""

import re
from typing import TYPE_CHECKING

from pilot.codemap.grammars import GRAMMARS, Match, is_python, matches, parse
from pilot.codemap.plain import plain_definitions
from pilot.codemap.source import Definition, Kind, Source, as_signature

if TYPE_CHECKING:
    from tree_sitter import Node

_KINDS: tuple[Kind, ...] = ("class", "function", "method", "type", "variable", "test")
_WRAPPERS = ("decorated_definition", "export_statement", "lexical_declaration", "variable_declaration")
_SUITE = re.compile(r"(?:test\.)?(?:[fx]?describe|suite|context)\b")
_TEST = re.compile(r"(?:t\.|Deno\.)?(?:[fx]?it|x?test|specify)\b")
_FUNCTIONS_AND_CLASSES = ("arrow_function", "function_expression", "generator_function", "class")
_LONGEST_VALUE = 80


def definitions(source: Source) -> list[Definition]:
    """In order of appearance, each before those inside it."""
    found = _parsed(source) if source.suffix in GRAMMARS else list(plain_definitions(source))
    return sorted(found, key=lambda definition: (definition.start, -definition.end))


def _parsed(source: Source) -> list[Definition]:
    root = parse(source)
    sound: list[Definition] = []
    broken: list[Definition] = []
    for match in matches(source, root, "definitions"):
        kind = next(kind for kind in _KINDS if kind in match)
        if definition := _definition(source, match, kind):
            (broken if match[kind].has_error else sound).append(definition)
    if not root.has_error:
        return sound
    # An open bracket makes the parser swallow what follows; indentation still shows where things end.
    guessed = [guess for guess in plain_definitions(source) if not any(_covers(known, guess) for known in sound)]
    return sound + guessed + [known for known in broken if not any(_same(known, guess) for guess in guessed)]


def _covers(known: Definition, guess: Definition) -> bool:
    return known.start <= guess.start < known.end or _same(known, guess)


def _same(known: Definition, guess: Definition) -> bool:
    return known.name == guess.name and known.start < guess.end and guess.start < known.end


def _definition(source: Source, match: Match, kind: Kind) -> Definition | None:
    node, name = match[kind], _text(source, match["name"]).strip("\"'`")
    whole = _with_wrappers(node)
    if kind == "variable" and "value" in match and not _is_module_value(source, whole, match["value"]):
        return None
    if kind == "test":
        runner = _text(source, match["runner"])
        if _SUITE.match(runner):
            kind = "suite"
        elif not _TEST.match(runner):
            return None
    header_start = node.start_byte if is_python(source) else whole.start_byte
    body = _body(source, node, match["body"]) if "body" in match else None
    if body:
        header = source.between(header_start, body[0])
    else:
        header, _, rest = source.between(header_start, node.end_byte).partition("\n")
        if kind == "variable" and (rest or len(header) > _LONGEST_VALUE):
            header = header[:_LONGEST_VALUE].rstrip() + "..."
    if kind in ("suite", "test"):
        header = source.between(header_start, match["name"].end_byte) + ")"
    return Definition(name, kind, as_signature(header), whole.start_byte, whole.end_byte, body)


def _with_wrappers(node: "Node") -> "Node":
    """The node together with its decorators, `const` and `export`."""
    while (parent := node.parent) and parent.type in _WRAPPERS:
        if parent.type.endswith("declaration") and parent.named_child_count > 1:
            break
        node = parent
    return node


def _is_module_value(source: Source, whole: "Node", value: "Node") -> bool:
    at_top = whole.parent is not None and whole.parent.type == "program"
    is_import = source.data.startswith(b"require(", value.start_byte)
    return at_top and not is_import and value.type not in _FUNCTIONS_AND_CLASSES


def _body(source: Source, node: "Node", body: "Node") -> tuple[int, int]:
    if is_python(source):
        colon = next((child for child in node.children if child.type == ":"), None)
        return colon.end_byte if colon else body.start_byte, node.end_byte
    return body.start_byte, body.end_byte


def _text(source: Source, node: "Node") -> str:
    return source.between(node.start_byte, node.end_byte)
