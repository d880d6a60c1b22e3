"""How the preview of a move is drawn."""

from rich.console import Group, RenderableType
from rich.text import Text

from pilot.base.text import counted, one_line
from pilot.cli.console import columns
from pilot.schema.events import MovePreview

_MOST_SHOWN = 20
_SIGNS = {"create": "green", "delete": "red", "change": "yellow"}


def preview_screen(preview: MovePreview) -> RenderableType:
    files = preview.files
    rows = [(Text(each.action, _SIGNS[each.action]), each.path) for each in files[:_MOST_SHOWN]]
    hint = " (--keep-mine brings them)" if preview.kind == "rewind" else ""
    lists = {
        "Your edits come along": preview.kept,
        f"Your edits stay behind, on record{hint}": preview.left_behind,
        "Not restored (ignored, secret or too large)": preview.not_restored,
    }
    return Group(
        Text(f"To step {preview.step}: {counted(len(files), 'file')} to restore", "bold"),
        columns(rows, "", ""),
        *(Text(f"{title}: {one_line(', '.join(paths), 300)}") for title, paths in lists.items() if paths),
        Text("A new commit records the difference; git's history is not rewritten.\n" * preview.commits, "dim", end=""),
        Text("Installed packages are not restored, and money spent stays spent.", "dim"),
    )
