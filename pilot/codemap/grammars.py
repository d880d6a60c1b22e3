"""The tree-sitter grammars, and the patterns that find definitions, calls and strings in each."""

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Literal, TypeAlias

from pilot.codemap.source import Source

if TYPE_CHECKING:
    from tree_sitter import Language, Node, Query

Topic: TypeAlias = Literal["definitions", "calls", "strings"]
Match: TypeAlias = dict[str, "Node"]

GRAMMARS = {
    **dict.fromkeys((".py", ".pyi", ".pyw"), "python"),
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), "javascript"),
    **dict.fromkeys((".ts", ".mts", ".cts"), "typescript"),
    ".tsx": "tsx",
}

# In a definition, the capture on the whole node names its kind.
_PYTHON: dict[Topic, str] = {
    "definitions": """
        (class_definition name: (_) @name body: (_) @body) @class
        (function_definition name: (_) @name body: (_) @body) @function
        (module (expression_statement (assignment left: (identifier) @name)) @variable)
        (class_definition body: (block (expression_statement (assignment left: (identifier) @name)) @variable))
        (type_alias_statement left: (_) @name) @type
    """,
    "calls": """
        (call function: (_) @callee)
        (decorator [(identifier) (attribute)] @callee)
    """,
    "strings": "(string) @string",
}

_FUNCTION = """[
    (arrow_function body: (_) @body) (function_expression body: (_) @body) (generator_function body: (_) @body)
]"""
_SCRIPT: dict[Topic, str] = {
    "definitions": f"""
        (class_declaration name: (_) @name body: (_) @body) @class
        (function_declaration name: (_) @name body: (_) @body) @function
        (generator_function_declaration name: (_) @name body: (_) @body) @function
        (method_definition name: (_) @name body: (_) @body) @method
        (variable_declarator name: (identifier) @name value: {_FUNCTION}) @function
        (variable_declarator name: (identifier) @name value: (class body: (_) @body)) @class
        (variable_declarator name: (identifier) @name value: (_) @value) @variable
        (pair key: (_) @name value: {_FUNCTION}) @method
        (assignment_expression left: (member_expression property: (_) @name) right: {_FUNCTION}) @function
        (export_statement "default" @name value: {_FUNCTION}) @function
        (call_expression
            function: (_) @runner
            arguments: (arguments . [(string) (template_string)] @name {_FUNCTION})) @test
    """,
    "calls": """
        (call_expression function: (_) @callee)
        (new_expression constructor: (_) @callee)
        (decorator [(identifier) (member_expression)] @callee)
    """,
    "strings": "[(string) (template_string)] @string",
}
_JAVASCRIPT: dict[Topic, str] = {"definitions": f"(field_definition property: (_) @name value: {_FUNCTION}) @method"}
_TYPESCRIPT: dict[Topic, str] = {
    "definitions": f"""
        (public_field_definition name: (_) @name value: {_FUNCTION}) @method
        (interface_body (property_signature name: (_) @name) @variable)
        (public_field_definition name: (_) @name type: (_) !value) @variable
        (abstract_class_declaration name: (_) @name body: (_) @body) @class
        (abstract_method_signature name: (_) @name) @method
        (method_signature name: (_) @name) @method
        (function_signature name: (_) @name) @function
        (interface_declaration name: (_) @name body: (_) @body) @type
        (enum_declaration name: (_) @name body: (_) @body) @type
        (internal_module name: (_) @name body: (_) @body) @type
        (type_alias_declaration name: (_) @name) @type
    """,
}
_JSX: dict[Topic, str] = {
    "calls": "(jsx_opening_element name: (_) @callee) (jsx_self_closing_element name: (_) @callee)",
}
_PATTERNS = {
    "python": [_PYTHON],
    "javascript": [_SCRIPT, _JAVASCRIPT, _JSX],
    "typescript": [_SCRIPT, _TYPESCRIPT],
    "tsx": [_SCRIPT, _TYPESCRIPT, _JSX],
}


def is_python(source: Source) -> bool:
    return GRAMMARS.get(source.suffix) == "python"


def parse(source: Source) -> "Node":
    from tree_sitter import Parser

    return Parser(_language(GRAMMARS[source.suffix])).parse(source.data).root_node


def matches(source: Source, root: "Node", topic: Topic) -> list[Match]:
    from tree_sitter import QueryCursor

    found = QueryCursor(_query(GRAMMARS[source.suffix], topic)).matches(root)
    return [{name: nodes[0] for name, nodes in captures.items()} for _, captures in found]


@cache
def _language(grammar: str) -> "Language":
    from tree_sitter import Language

    if grammar in ("typescript", "tsx"):
        return Language(getattr(import_module("tree_sitter_typescript"), f"language_{grammar}")())
    return Language(import_module(f"tree_sitter_{grammar}").language())


@cache
def _query(grammar: str, topic: Topic) -> "Query":
    from tree_sitter import Query

    return Query(_language(grammar), "\n".join(patterns.get(topic, "") for patterns in _PATTERNS[grammar]))
