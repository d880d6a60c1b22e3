"""The one-shot baseline: one prompt, one reply, and its edits applied by Pilot's own edit engine."""

import argparse
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cache
from pathlib import Path

from harness import HERE, NoTrial, write_files
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from pilot.base.errors import Refused
from pilot.files.disk import read_file
from pilot.files.edits.edits import Edit, Write, apply_edits
from pilot.files.edits.parser import parse_edits
from pilot.llm.errors import ModelError, PromptTooLong
from pilot.llm.messages import Message, Request
from pilot.llm.model import Model
from pilot.llm.observer import Observer
from pilot.llm.providers.registry import open_model
from pilot.project.config import load_settings
from pilot.schema.events import Spending

# A whole file must fit, even where Pilot would give a small model less room.
_LEAST_OUTPUT_TOKENS = 2048
_PROMPTS = Environment(loader=FileSystemLoader(HERE / "prompts"), undefined=StrictUndefined, trim_blocks=True)


@dataclass(frozen=True)
class Shot:
    spent: Spending
    trouble: str = ""
    """Why the reply changed nothing."""


class _Notices(Observer):
    def notice(self, message: str) -> None:
        print(message, file=sys.stderr)


@cache
def _model(name: str, base_url: str | None) -> Model:
    return open_model(name, load_settings(None, {"model": name, "base_url": base_url}))


def one_shot(
    template: str, root: Path, options: argparse.Namespace, candidates: Mapping[str, str], **values: object
) -> Shot:
    """`candidates` are the files, with their text, that a code block without a path may stand for."""
    model = _model(options.model, options.base_url)
    prompt = _PROMPTS.get_template(template).render(values)
    request = Request(
        messages=(Message(role="user", text=prompt),),
        max_output_tokens=max(model.profile.output_tokens, _LEAST_OUTPUT_TOKENS),
        temperature=0,
    )
    try:
        reply = model.send(request, _Notices())
    except PromptTooLong:
        return Shot(Spending(), "the prompt does not fit the model")
    except ModelError as error:
        raise NoTrial(str(error)) from error
    write_files(root.parent, {"prompt.txt": prompt, "reply.txt": reply.message.text})
    usage = reply.usage
    spent = Spending(calls=1, input_tokens=usage.input, cached_tokens=usage.cache_read, output_tokens=usage.output)
    try:
        changes = apply_edits(_edits(reply.message.text, candidates), lambda path: read_file(root / path))
    except Refused as refusal:
        return Shot(spent, str(refusal))
    for change in changes:
        if change.after:
            write_files(root, {change.path: change.after.data.decode()})
        else:
            (root / change.path).unlink()
    return Shot(spent, "" if changes else "the reply changes nothing")


def _edits(reply: str, candidates: Mapping[str, str]) -> list[Edit]:
    """A reply loses nothing by its form: code without a path, or a fence, goes to the file that it is most like."""
    edits: list[Edit] = []
    try:
        edits = parse_edits(reply)
    except Refused:
        # A small model may write the file, and then ramble until it is cut off.
        if not parse_edits(reply, next(iter(candidates))):
            raise
    if any(edit.path in candidates for edit in edits):
        return edits
    readings = [edit for path in candidates for edit in parse_edits(reply, path) if isinstance(edit, Write)]
    if "```" not in reply:
        readings = [Write(path, reply) for path in candidates]
    if not readings:
        return edits
    return [max(readings, key=lambda edit: SequenceMatcher(None, candidates[edit.path], edit.text, False).ratio())]
