"""Rewrites another program's JSON schema, of any draft or size, or broken, so that every endpoint takes it.

The result may allow more than the original did: that program checks the arguments itself.
"""

import json
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote

from pilot.base.text import one_line

Shape = dict[str, Any]

_TYPES = ("object", "array", "string", "integer", "number", "boolean", "null")
# Endpoints differ on these, so they are said in words.
_TOLD = ("default", "format", "pattern", "minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems")
_MOST_NODES, _MOST_LEVELS, _MOST_CHOICES = 400, 12, 100
_DESCRIPTION_CHARACTERS, _VALUE_CHARACTERS = 500, 120


def portable(shape: Shape, clean: Callable[[str], str] = str) -> Shape:
    """An object with properties, and no references. `clean` is applied to all text."""
    top = _Rewriter(shape, clean).node(shape, ("#",), 0)
    properties = top.get("properties", {})
    # Neither OpenAI nor Anthropic takes a union at the top.
    for member in top.get("anyOf", ()):
        properties = member.get("properties", {}) | properties
    kept: Shape = {key: top[key] for key in ("required", "additionalProperties") if key in top}
    return {"type": "object", "properties": properties, **kept}


class _Rewriter:
    def __init__(self, root: Shape, clean: Callable[[str], str]) -> None:
        self._root, self._clean = root, clean
        self._nodes_left = _MOST_NODES
        """References can make a short schema vast."""

    def node(self, written: object, within: tuple[str, ...], level: int) -> Shape:
        source, within = self._flattened(written, within, level)
        node = self._own_part(source)
        if level >= _MOST_LEVELS or self._nodes_left <= 0:
            return node
        properties = _of_kind(source.get("properties"), dict)
        for name, child in properties.items():
            if child is not False and self._nodes_left > 0 and self._is_showable(name):
                node.setdefault("properties", {})[name] = self.node(child, within, level + 1)
        required = _of_kind(source.get("required"), list)
        if needed := [name for name in node.get("properties", ()) if name in required]:
            node["required"] = needed
        if isinstance(further := source.get("additionalProperties"), dict):
            node["additionalProperties"] = self.node(further, within, level + 1) or True
        if "items" in node and not source.get("prefixItems"):
            node["items"] = self.node(source.get("items"), within, level + 1)
        if members := _of_kind(source.get("anyOf") or source.get("oneOf"), list)[: max(self._nodes_left, 0)]:
            rewritten = [self.node(each, within, level + 1) for each in members]
            node |= {"anyOf": rewritten} if all(rewritten) else {}
        return node

    def _flattened(self, written: object, within: tuple[str, ...], level: int) -> tuple[Shape, tuple[str, ...]]:
        """With its reference and its `allOf` merged into it. Where it recurses, only the type is left."""
        self._nodes_left -= 1
        source = _of_kind(written, dict)
        parts = list(_of_kind(source.get("allOf"), list))
        if isinstance(reference := source.get("$ref"), str):
            target = self._target(reference)
            parts.append({"type": target.get("type")} if reference in within else target)
            within = (*within, reference)
        merged: Shape = {}
        for part in parts:
            if self._nodes_left > 0 and level < _MOST_LEVELS:
                flat, within = self._flattened(part, within, level + 1)
                merged = _merged(merged, flat)
        return _merged(merged, source), within

    def _target(self, reference: str) -> Shape:
        """Nothing outside the schema is ever fetched."""
        start, *steps = unquote(reference).split("/")
        target: object = self._root if start == "#" else None
        for step in steps:
            children = {str(n): each for n, each in enumerate(target)} if isinstance(target, list) else target
            target = _of_kind(children, dict).get(step.replace("~1", "/").replace("~0", "~"))
        return target if isinstance(target, dict) else {}

    def _own_part(self, source: Shape) -> Shape:
        named = _of_kind(source.get("type"), list) or [source.get("type")]
        types = [each for each in _TYPES if each in named] or (["object"] if source.get("properties") else [])
        node: Shape = {"type": types if len(types) > 1 else types[0]} if types else {}
        if "array" in types:
            node["items"] = {}  # OpenAI insists.
        choices = [source["const"]] if "const" in source else _of_kind(source.get("enum"), list)
        if 0 < len(choices) <= _MOST_CHOICES and all(map(self._is_showable, choices)):
            node["enum"] = choices
        told = [f"{key}: {self._shown(source[key])}" for key in _TOLD if source.get(key) is not None]
        words = one_line(self._clean(_of_kind(source.get("description"), str)), _DESCRIPTION_CHARACTERS)
        if description := f"{words} ({', '.join(told)})".strip() if told else words:
            node["description"] = description
        return node

    def _shown(self, value: object) -> str:
        text = value if isinstance(value, str) and value else json.dumps(value, ensure_ascii=False)
        return one_line(self._clean(text), _VALUE_CHARACTERS)

    def _is_showable(self, value: object) -> bool:
        if isinstance(value, str):
            return len(value) <= _VALUE_CHARACTERS and self._clean(value) == value
        return value is None or (isinstance(value, int | float) and abs(value) < 1e300)


def _merged(earlier: Shape, later: Shape) -> Shape:
    properties = _of_kind(earlier.get("properties"), dict) | _of_kind(later.get("properties"), dict)
    required = _of_kind(earlier.get("required"), list) + _of_kind(later.get("required"), list)
    return earlier | later | {"properties": properties, "required": required}


def _of_kind(value: object, kind: type[Any]) -> Any:
    """The value, or an empty one where a schema holds something else than it should."""
    return value if isinstance(value, kind) else kind()
