"""Judges a reply against the schemas that its request carried."""

import re
from collections.abc import Iterator

from jsonschema import Draft202012Validator, SchemaError
from jsonschema.exceptions import best_match
from referencing import Registry
from referencing.exceptions import Unresolvable

from pilot.base.errors import UsageError
from pilot.base.text import one_line
from pilot.llm.jsontext import find_json
from pilot.llm.messages import Reply, Request, Schema

_UNFINISHED = {"length": "It met the token limit.", "cut": "It broke off.", "refused": "The model declined."}


def check_schemas(request: Request) -> None:
    """Before anything is paid for."""
    for schema in filter(None, (request.decision, *request.tools)):
        try:
            Draft202012Validator.check_schema(schema.shape)
        except SchemaError as error:
            raise UsageError(f"{schema.name} is not a JSON schema: {one_line(error.message, 200)}.") from error


def judge(request: Request, reply: Reply) -> tuple[bool | None, str]:
    """Whether it is valid, and why not. None for a whole reply that had no schema to meet."""
    if reply.stop in _UNFINISHED:
        return False, _UNFINISHED[reply.stop]
    if reply.stop == "done" and not request.decision and not reply.message.tool_calls:
        return None, ""
    problem = next(filter(None, _problems(request, reply)), "It broke the schema." * (reply.stop == "invalid"))
    return not problem, problem


def _problems(request: Request, reply: Reply) -> Iterator[str]:
    if request.decision:
        yield _misfit(reply.message.text, request.decision)
    tools = {tool.name: tool for tool in request.tools}
    for call in reply.message.tool_calls:
        if call.name not in tools:
            yield f"There is no tool {call.name}."
        elif misfit := _misfit(call.arguments or "{}", tools[call.name]):
            yield f"{call.name}: {misfit}"


def _misfit(text: str, schema: Schema) -> str:
    """As in a build, JSON may stand inside prose."""
    # With the default registry, a `$ref` in someone else's record would be fetched from the network.
    validator = Draft202012Validator(schema.shape, registry=Registry())
    problem = "It holds no JSON object."
    for found in find_json(text):
        if found.error:
            problem = f"The JSON cannot be read: {found.error}."
            continue
        try:
            error = best_match(validator.iter_errors(found.value))
        except (Unresolvable, RecursionError, re.error):
            return "The schema refers to something that it does not hold."
        if error is None:
            return ""
        problem = f"{error.json_path}: {one_line(error.message, 200)}"
    return problem
