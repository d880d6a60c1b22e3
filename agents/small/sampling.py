"""A small model writes a whole file at a time, and a fresh sample takes the place of a repair."""

from contextlib import suppress

from pilot.context import Context
from pilot.context.conversation import NoUsableReply
from pilot.files.parse import parse_edits
from pilot.state import State
from pilot.tools.draft import Draft

from ..prompting import prompt
from .planning import main_file


def sample(state: State, context: Context, draft: Draft, attempt: int) -> None:
    """Puts one attempt in the draft. A reply that cannot be used leaves it empty."""
    path = state.task.files[0] if state.task.files else main_file(state, context, state.task.details)
    asking = prompt("small/write", state, path=path, attempt=attempt)
    with suppress(NoUsableReply):
        context.converse(asking, patient=False).until(
            lambda message: draft.edit(parse_edits(message.text, default_path=path)), tries=1, temperature=0.7
        )
