"""One HTML file with the pictures of an app's pages."""

from base64 import b64encode
from collections.abc import Callable, Sequence
from pathlib import Path

from pilot.base.paths import RECORD_FOLDER
from pilot.base.templates import render
from pilot.schema.pages import Page


def write_gallery(root: Path, title: str, pages: Sequence[Page], blob: Callable[[str], bytes]) -> Path:
    pictures = {page.image: b64encode(blob(page.image)).decode() for page in pages}
    file = root / RECORD_FOLDER / "pages.html"
    # A cloned project could have put a link here.
    file.unlink(missing_ok=True)
    file.write_text(render("documents/gallery", title=title, pages=pages, pictures=pictures), "utf-8", "replace")
    return file
