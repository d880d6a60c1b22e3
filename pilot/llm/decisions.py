"""Typed decisions: the schema that asks for one, and the reading of the answer."""

import inspect
import json
from functools import lru_cache
from typing import TypeVar

from pydantic import BaseModel, JsonValue, ValidationError

from pilot.base.errors import Refused
from pilot.llm.jsontext import find_json
from pilot.llm.messages import Schema

T = TypeVar("T", bound=BaseModel)

_PROBLEMS_SHOWN = 8


@lru_cache
def schema_of(kind: type[BaseModel]) -> Schema:
    """Callers share the result, so they must copy what they change."""
    shape = kind.model_json_schema()
    shape.pop("description", None)
    return Schema(name=kind.__name__, description=inspect.cleandoc(kind.__doc__ or ""), shape=shape)


def parse_decision(text: str, kind: type[T]) -> T:
    """Find the last value in `text` that fits `kind`, or refuse in words that the model can act on."""
    fields = [field.alias or name for name, field in kind.model_fields.items()]
    wanted = f"one JSON object with the fields {', '.join(fields)}" if fields else "the empty JSON object {}"
    candidates = list(find_json(text))
    fitting: list[T] = []
    problem = "The reply holds no JSON object."
    for found in candidates:
        if found.error:
            problem = f"The JSON cannot be read: {found.error}."
        elif _is_unrelated(found.value, fields, alone=len(candidates) == 1):
            if len(candidates) == 1:
                problem = "The JSON is not an object with the expected fields."
        else:
            try:
                fitting.append(kind.model_validate_json(json.dumps(found.value)))
            except ValidationError as error:
                problem = f"The JSON does not fit: {_describe(error)}."
    if not fitting:
        raise Refused(f"{problem} Send {wanted}.")
    return fitting[-1]


def _is_unrelated(value: JsonValue, fields: list[str], *, alone: bool) -> bool:
    """Any object at all would pass for a decision whose fields have defaults."""
    if not isinstance(value, dict):
        return True
    if not value or not fields:
        return not alone
    return value.keys().isdisjoint(fields)


def _describe(error: ValidationError) -> str:
    return "; ".join(
        f"{'.'.join(map(str, each['loc'])) or 'the object'}: {each['msg']}" for each in error.errors()[:_PROBLEMS_SHOWN]
    )
