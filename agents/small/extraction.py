"""Has the model pick out an example that cannot be read literally, and checks it against the user's words."""

import re

from pydantic import Field, JsonValue

from pilot.base.data import Data
from pilot.context.context import Context
from pilot.context.conversation import NoUsableReply, Prompt
from pilot.llm.decisions import parse_decision, schema_of
from pilot.llm.messages import Schema
from pilot.schema.examples import CommandExample

from .inputs import QUOTED, example, mentions_stdin, value_of

_REPLY_TOKENS = 100
_CUE = re.compile(r"(?i)\bexample\b|\binstance\b|\be\.g\.")
_SENTENCE_END = re.compile(r"(?<!e\.g)[.!?]\s+|\n")


class Picked(Data):
    """The example in a text."""

    inputs: tuple[str, ...] = Field(min_length=1, max_length=8)
    output: str = Field(max_length=200)


def extracted_example(words: str, context: Context) -> CommandExample | None:
    concrete = [each for each in _SENTENCE_END.split(words) if len(_values(each)) > 1 or _CUE.search(each)]
    if not concrete:
        return None
    sentence = max(concrete, key=lambda each: (bool(_CUE.search(each)), len(_values(each))))
    asking = Prompt("small/example", {"sentence": sentence}, system="reading")
    try:
        picked = context.converse(asking, patient=False).until(
            lambda message: parse_decision(message.text, Picked),
            tries=1,
            decision=_schema_for(sentence),
            max_output_tokens=_REPLY_TOKENS,
            temperature=0,
        )
    except NoUsableReply:
        return None
    inputs, output = [each.strip() for each in picked.inputs], picked.output.strip()
    if not _is_grounded(inputs, output, sentence):
        return None
    return example([], "\n".join(inputs) + "\n", output) if mentions_stdin(words) else example(inputs, "", output)


def _schema_for(sentence: str) -> Schema:
    """Where the sentence holds numbers or quotations, the inputs can only be among them."""
    schema = schema_of(Picked)
    values: list[JsonValue] = [value_of(each) if QUOTED.match(each) else each for each in _values(sentence)]
    if not values:
        return schema
    inputs: JsonValue = {
        "type": "array",
        "items": {"type": "string", "enum": list(dict.fromkeys(values))},
        "minItems": max(len(values) - 1, 1),
        "maxItems": len(values),
    }
    properties = schema.shape["properties"]
    assert isinstance(properties, dict)
    return schema.model_copy(update={"shape": {**schema.shape, "properties": {**properties, "inputs": inputs}}})


def _values(sentence: str) -> list[str]:
    return re.findall(rf"{QUOTED.pattern}|(?<!\w)-?\d+(?:[.:/-]\d+)*", sentence)


def _is_grounded(inputs: list[str], output: str, sentence: str) -> bool:
    """The parts stand in the sentence, in order and apart, and leave none of its numbers or quotations over."""
    alone = [rf"(?<![\w.]){re.escape(part)}(?!\w|\.\d)" for part in (*inputs, output)]
    found = all((*inputs, output)) and re.fullmatch("(.*?)".join(["", *alone, ""]), sentence, re.DOTALL)
    if not found or any(_values(gap) for gap in found.groups()):
        return False
    return not _values(sentence) or all(re.search(r"\d", each) or _is_quoted(each, sentence) for each in inputs)


def _is_quoted(part: str, sentence: str) -> bool:
    return any(part == each[1:-1] for each in QUOTED.findall(sentence))
