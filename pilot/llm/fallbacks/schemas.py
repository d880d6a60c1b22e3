"""Rewrites a JSON schema into the dialect that an endpoint accepts."""

import json
import re
from collections.abc import Callable, Sequence
from typing import Any

from pilot.llm.messages import Schema

Shape = dict[str, Any]

_STRICT_KEYWORDS = {"type", "description", "enum", "anyOf", "items", "properties", "required", "additionalProperties"}
_LONGEST_GRAMMAR_REPEAT = 2000
# For all the strict schemas of one request. The size is not documented; refusals are reported from about 3,600 bytes.
_CLAUDE_BYTES, _CLAUDE_UNIONS, _CLAUDE_SCHEMAS = 3500, 16, 20


class _Inexpressible(Exception):
    pass


def plain(schema: Schema) -> Shape:
    """The same schema, shorter and in the most widely read keywords. References stay only if they recurse."""
    if schema.is_foreign:
        return schema.shape
    shape = _rewritten(schema.shape, _trimmed_node)
    try:
        return _simplified(shape, shape.get("$defs", {}), ())
    except _Inexpressible:
        return shape


def strict(schema: Schema) -> Shape | None:
    """What both OpenAI and Anthropic enforce, or None for open dictionaries, tuples, free values and recursion."""
    try:
        return None if schema.is_foreign else _rewritten(plain(schema), _strict_node)
    except _Inexpressible:
        return None


def enforced_by_claude(wanted: Sequence[Schema]) -> list[Schema]:
    """Those that fit Claude's limits together, taken in order."""
    chosen: list[Schema] = []
    written = ""
    for schema in wanted:
        if shape := strict(schema):
            together = written + compact(shape)
            if len(together.encode()) <= _CLAUDE_BYTES and together.count('"anyOf":') <= _CLAUDE_UNIONS:
                chosen.append(schema)
                written = together
    return chosen[:_CLAUDE_SCHEMAS]


def compact(shape: Shape) -> str:
    return json.dumps(shape, ensure_ascii=False, separators=(",", ":"))


def described(schema: Schema) -> Shape:
    return {"description": schema.description} if schema.description else {}


def for_grammar(schema: Schema) -> Shape:
    """For engines that compile a schema. Bounds stay, since they keep a small model from running on."""
    return _rewritten(plain(schema), _grammar_node)


def wire_name(schema: Schema) -> str:
    return re.sub("[^A-Za-z0-9_-]", "_", schema.name)[:64]


def _trimmed_node(node: Shape) -> Shape:
    """Without what tells a model nothing: titles, and defaults that are empty or the only possible value."""
    kept = {key: value for key, value in node.items() if key not in ("title", "discriminator")}
    default = kept.get("default")
    if "const" in kept or default is False or default in (None, "", [], {}):
        kept.pop("default", None)
    # A union's member is told by its tag, so the model must write it.
    tags = [name for name, child in kept.get("properties", {}).items() if "const" in child]
    return kept | {"required": list(dict.fromkeys([*tags, *kept.get("required", [])]))} if tags else kept


def _simplified(node: Shape, definitions: Shape, within: tuple[str, ...]) -> Shape:
    node = {key: value for key, value in node.items() if key != "$defs"}
    if reference := node.pop("$ref", None):
        name = reference.rpartition("/")[2]
        if name in within or name not in definitions:
            raise _Inexpressible
        return _simplified(definitions[name] | node, definitions, (*within, name))
    if "oneOf" in node:
        node["anyOf"] = node.pop("oneOf")
    if "const" in node:
        node["enum"] = [node.pop("const")]
    return _with_children(node, lambda child: _simplified(child, definitions, within))


def _rewritten(node: Shape, rewrite: Callable[[Shape], Shape]) -> Shape:
    return rewrite(_with_children(node, lambda child: _rewritten(child, rewrite)))


def _with_children(node: Shape, change: Callable[[Shape], Shape]) -> Shape:
    changed = dict(node)
    for key, value in node.items():
        if key in ("properties", "$defs"):
            changed[key] = {name: change(child) for name, child in value.items()}
        elif key in ("anyOf", "oneOf", "allOf", "prefixItems"):
            changed[key] = [change(child) for child in value]
        elif key in ("items", "additionalProperties") and isinstance(value, dict):
            changed[key] = change(value)
    return changed


def _strict_node(node: Shape) -> Shape:
    is_open = node.get("type") == "object" and node.get("additionalProperties", "properties" not in node)
    if is_open or "prefixItems" in node or "patternProperties" in node or not node.keys() & {"type", "anyOf", "enum"}:
        raise _Inexpressible
    kept = {key: value for key, value in node.items() if key in _STRICT_KEYWORDS}
    if notes := [f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in node.items() if key not in kept]:
        kept["description"] = f"{node.get('description', '')} ({', '.join(notes)})".strip()
    return _closed(kept)


def _grammar_node(node: Shape) -> Shape:
    # llama-server fails on long repeats and on character classes such as \w; the answer is validated anyway.
    kept = {
        key: value
        for key, value in node.items()
        if key not in ("pattern", "format", "uniqueItems", "propertyNames")
        and not (key in ("maxLength", "maxItems") and value >= _LONGEST_GRAMMAR_REPEAT)
    }
    return _closed(kept)


def _closed(node: Shape) -> Shape:
    """Require every field. That also keeps their order, and the tag of a union member that has a default."""
    if "properties" not in node:
        return node
    return {"additionalProperties": False, **node, "required": list(node["properties"])}
