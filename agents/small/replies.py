"""Asks a small model for one block of code."""

import re
from pathlib import PurePosixPath

from pilot.base.errors import Refused
from pilot.context.context import Context
from pilot.context.conversation import NoUsableReply, Prompt

_LANGUAGES = {".py": "python", ".js": "javascript", ".mjs": "javascript", ".cjs": "javascript", ".ts": "typescript"}
_BLOCK = re.compile(r"^[ \t]*```[^\n]*\n(.*?)(?:^[ \t]*```|\Z)", re.DOTALL | re.MULTILINE)
_CLOSING_FENCE = "\n```"
_WARM = 0.7


def language_of(path: str) -> str:
    return _LANGUAGES.get(PurePosixPath(path).suffix, "")


def code_from(
    context: Context,
    asking: Prompt,
    path: str,
    *,
    is_first: bool,
    tokens: int,
    opening: str = "",
    stop: tuple[str, ...] = (),
) -> str:
    """The first time that a question is put, the likeliest answer is taken; after that, a varied one."""
    try:
        reply = context.converse(asking, patient=False).until(
            lambda message: message.text,
            tries=1,
            temperature=0 if is_first else _WARM,
            max_output_tokens=min(tokens, context.profile.output_tokens),
            opening=f"```{language_of(path)}\n{opening}",
            stop=(_CLOSING_FENCE, *stop),
        )
    except NoUsableReply as error:
        raise Refused("The reply was empty, or did not come to an end.") from error
    for ending in stop:
        reply = reply.removesuffix(ending)
    code = block[1] if (block := _BLOCK.search(reply)) else reply
    if not code.strip():
        raise Refused("The reply holds no code.")
    return code.strip("\n").rstrip() + "\n"
