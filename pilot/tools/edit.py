"""Tools that change the draft. All of them go through the one edit engine."""

from collections.abc import Sequence

from pilot.files.edits.edits import Delete, Edit, Rename, Replace, Write
from pilot.tools.tool import ToolContext, tool


@tool
def write_file(agent: ToolContext, path: str, text: str) -> str:
    """Create a file, or replace all of one. Give the complete text."""
    return make_edits(agent, [Write(path, text)])


@tool
def edit_file(agent: ToolContext, path: str, search: str, replacement: str) -> str:
    """Replace `search`, which must be quoted exactly and occur once, with `replacement`."""
    return make_edits(agent, [Replace(path, search, replacement, is_literal=True)])


@tool
def delete_file(agent: ToolContext, path: str) -> str:
    """Delete a file."""
    return make_edits(agent, [Delete(path)])


@tool
def rename_file(agent: ToolContext, path: str, to: str) -> str:
    """Move a file."""
    if attached := agent.context.attachments.file(path):
        return f"Copied {path} to {agent.draft.copy_in(attached, to)}."
    return make_edits(agent, [Rename(path, to)])


def make_edits(agent: ToolContext, edits: Sequence[Edit]) -> str:
    changes = agent.draft.edit(edits)
    fates = (
        f"{'Deleted' if not each.after else 'Changed' if each.before else 'Created'} {each.path}." for each in changes
    )
    return " ".join(fates) or "That changes nothing."
