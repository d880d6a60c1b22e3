"""Answers questions about one file's structure: what it defines, where, and what it calls."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from pilot.base.errors import Refused
from pilot.codemap.bodies import replace_body
from pilot.codemap.definitions import definitions
from pilot.codemap.grammars import GRAMMARS, is_python, matches, parse
from pilot.codemap.source import Definition, Kind, Source

_TITLED = ("suite", "test", "heading")
_RUNNABLE = ("function", "method", "test")
_STRING_OR_COMMENT = re.compile(r"""(?s:/\*.*?(?:\*/|\Z))|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|//.*|(?<!\S)#.*""")
_NAMES_IN_A_REFUSAL = 20


@dataclass(frozen=True, slots=True)
class Symbol:
    name: str
    qualified_name: str
    """`Class.method`, or `suite > title` for a JavaScript test."""
    kind: Kind
    signature: str
    first_line: int
    """Counted from one, decorators included."""
    last_line: int
    depth: int
    """How many definitions enclose this one."""
    definition: Definition


def symbols_of(path: str, text: str) -> list[Symbol]:
    """Everything the file defines, in order of appearance."""
    return _symbols(Source(path, text))


def outline(path: str, text: str) -> str:
    """One line for each definition, with its line range; empty if there are none."""
    return "\n".join(outline_line(symbol) for symbol in symbols_of(path, text))


def outline_line(symbol: Symbol) -> str:
    return f"{'  ' * symbol.depth}{symbol.signature}  [{line_range(symbol.first_line, symbol.last_line)}]"


def line_range(first: int, last: int) -> str:
    return f"line {first}" if first == last else f"lines {first}-{last}"


def find_symbol(path: str, text: str, name: str) -> list[Symbol]:
    """The definitions that go by a plain name, a qualified one or a test runner's id, exact matches first."""
    return _named(symbols_of(path, text), name)


def functions_holding(path: str, text: str, lines: Collection[int]) -> list[Symbol]:
    """The outermost ones, in order."""
    found: list[Symbol] = []
    for symbol in symbols_of(path, text):
        is_inner = found and symbol.first_line <= found[-1].last_line
        if symbol.kind in _RUNNABLE and not is_inner and any(symbol.first_line <= n <= symbol.last_line for n in lines):
            found.append(symbol)
    return found


def calls_of(path: str, text: str, name: str) -> list[int]:
    """The lines that call `name`: not its definition, nor a mention in a comment or a string.

    Types are not inferred, so `Cart.total` finds `total` called on anything, unless the file spells out `Cart.total`.
    """
    source, name = Source(path, text), name.strip().removesuffix("()").replace("::", ".")
    last = name.rpartition(".")[2]
    if not last or last not in text:
        return []
    calls = _parsed_calls(source, last) if source.suffix in GRAMMARS else _plain_calls(source, last)
    spelled_out = {line for line, callee in calls if f".{callee}".endswith(f".{name}")}
    return sorted(spelled_out or {line for line, _ in calls})


def with_body(path: str, text: str, name: str, body: str) -> str:
    """The text with this function's whole body, docstring included, replaced and indented to fit."""
    source = Source(path, text)
    symbol = _only_function(path, _symbols(source), name)
    definition = symbol.definition
    if not body.strip():
        raise Refused(f"The new body of {name} is empty. Give the statements that go inside it.")
    if definition.body is None:
        raise Refused(f"The body of {name} in {path} has no clear start and end. Edit the file instead.")
    if _repeats_header(path, body, symbol):
        raise Refused(f"The new body repeats the definition of {symbol.name}. Give only the statements inside it.")
    if not is_python(source) and not source.data.startswith(b"{", definition.body[0]):
        body = _returned_if_expression(source, body)
    return replace_body(source, definition.start, definition.body, body)


def _symbols(source: Source) -> list[Symbol]:
    symbols: list[Symbol] = []
    enclosing: list[Symbol] = []
    for definition in definitions(source):
        while enclosing and enclosing[-1].definition.end <= definition.start:
            enclosing.pop()
        qualified, kind = definition.name, definition.kind
        if enclosing:
            parent = enclosing[-1]
            qualified = f"{parent.qualified_name}{' > ' if kind in _TITLED else '.'}{qualified}"
            kind = "method" if kind == "function" and parent.kind in ("class", "type") else kind
        lines = source.line_at(definition.start), source.line_at(definition.end - 1)
        symbols.append(
            Symbol(definition.name, qualified, kind, definition.signature, *lines, len(enclosing), definition)
        )
        enclosing.append(symbols[-1])
    return symbols


def _named(symbols: list[Symbol], name: str) -> list[Symbol]:
    for spelling in _spellings(name):
        exact = [each for each in symbols if _spaced(each.qualified_name) == spelling]
        inner = [each for each in symbols if each not in exact and _ends_in(each, spelling)]
        if exact or inner:
            return exact + inner
    return []


def _spellings(name: str) -> list[str]:
    """Readings of a name, from the most literal to those that drop a leading file, module or package."""
    name = name.strip()
    if call := re.match(r"""(?:test|it|describe)(?:\.\w+)?\(\s*(["'`])(.*?)\1""", name):
        name = call[2]
    after_file = re.sub(r"^\S+\.\w+(?:::| [>›] )", "", name)
    dotted = re.sub(r"(?s)\[.*\]$|\(.*\)$", "", after_file).strip().replace("::", ".")
    parts = dotted.split(".")
    # A capital marks a class, which is never dropped: `Cart.total` must not find `Order.total`.
    modules = next((index for index, part in enumerate(parts) if not re.fullmatch(r"[a-z_]\w*", part)), len(parts) - 1)
    return [_spaced(name), _spaced(after_file), *(".".join(parts[start:]) for start in range(modules + 1))]


def _spaced(name: str) -> str:
    """Runners join a suite and a title with `>`, `›` or only a space."""
    return re.sub(" [>›] ", " ", name)


def _ends_in(symbol: Symbol, spelling: str) -> bool:
    if symbol.kind not in _TITLED:
        return symbol.qualified_name.endswith(f".{spelling}")
    return len(spelling) >= len(_spaced(symbol.name)) and _spaced(symbol.qualified_name).endswith(f" {spelling}")


def _only_function(path: str, symbols: list[Symbol], name: str) -> Symbol:
    functions = [each for each in symbols if each.kind in _RUNNABLE]
    found = _named(functions, name)
    # A top-level function has no longer name to tell it from a method; an overload's signature has no body.
    found = [each for each in found if each.qualified_name == name] or found
    found = [each for each in found if each.definition.body] or found
    if not found:
        known = ", ".join(each.qualified_name for each in functions[:_NAMES_IN_A_REFUSAL]) or "none"
        raise Refused(f"{path} has no function named {name}. Its functions: {known}.")
    if len(found) > 1:
        places = ", ".join(f"{symbol.qualified_name} (line {symbol.first_line})" for symbol in found)
        raise Refused(f"{name} is ambiguous in {path}: {places}. Give a qualified name, or edit the file instead.")
    return found[0]


def _repeats_header(path: str, body: str, symbol: Symbol) -> bool:
    body = body.strip()
    for inner in symbols_of(path, body)[:1]:
        if inner.name == symbol.name and (inner.first_line, inner.last_line) == (1, body.count("\n") + 1):
            return True
    return body.startswith(symbol.signature) and symbol.kind == "method" and body.partition("\n")[0].endswith("{")


def _returned_if_expression(source: Source, body: str) -> str:
    """An arrow function gave its expression's value, and must go on doing so once it has braces."""
    statements = parse(Source(f"body{source.suffix}", body)).named_children
    return f"return {body.strip()}" if [node.type for node in statements] == ["expression_statement"] else body


def _parsed_calls(source: Source, name: str) -> list[tuple[int, str]]:
    calls = []
    for match in matches(source, parse(source), "calls"):
        node = match["callee"]
        if source.data.endswith(name.encode("utf-8", "surrogatepass"), 0, node.end_byte):
            callee = "".join(source.between(node.start_byte, node.end_byte).split()).replace("?.", ".")
            if callee.rpartition(".")[2] == name:
                calls.append((source.line_at(node.end_byte - 1), callee))
    return calls


def _plain_calls(source: Source, name: str) -> list[tuple[int, str]]:
    defined = {symbol.first_line for symbol in _symbols(source) if symbol.name == name}
    code = _STRING_OR_COMMENT.sub(lambda found: "\n" * found[0].count("\n"), source.text).replace("::", ".")
    call = re.compile(rf"(?<!\w)((?:\w+\.)*{re.escape(name)})!?\s*\(")
    lines = enumerate(code.split("\n"), 1)
    return [(number, callee) for number, line in lines if number not in defined for callee in call.findall(line)]
