"""Tools that change the draft. All of them go through the one edit engine."""

from collections.abc import Sequence

from pilot.files.edits.edits import Delete, Edit, Rename, Replace, Write
from pilot.tools.tool import Tool, ToolContext


class WriteFile(Tool):
    """Create a file, or replace all of one. Give the complete text."""

    path: str
    text: str

    def use(self, bench: ToolContext) -> str:
        return edit(bench, [Write(self.path, self.text)])


class EditFile(Tool):
    """Replace `search`, which must be quoted exactly and occur once, with `replacement`."""

    path: str
    search: str
    replacement: str

    def use(self, bench: ToolContext) -> str:
        return edit(bench, [Replace(self.path, self.search, self.replacement)])


class DeleteFile(Tool):
    """Delete a file."""

    path: str

    def use(self, bench: ToolContext) -> str:
        return edit(bench, [Delete(self.path)])


class RenameFile(Tool):
    """Move a file."""

    path: str
    to: str

    def use(self, bench: ToolContext) -> str:
        return edit(bench, [Rename(self.path, self.to)])


def edit(bench: ToolContext, edits: Sequence[Edit]) -> str:
    changes = bench.draft.edit(edits)
    fates = (
        f"{'Deleted' if not each.after else 'Changed' if each.before else 'Created'} {each.path}." for each in changes
    )
    return " ".join(fates) or "That changes nothing."
