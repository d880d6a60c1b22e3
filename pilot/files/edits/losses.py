"""Names what the whole-file replacement of a manifest or a settings file would remove."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from pilot.files.edits.edits import Edit, Write
from pilot.files.edits.formats import data_in
from pilot.files.file import Change, File
from pilot.files.paths import clean_path
from pilot.files.text import readable

_MOST_NAMED = 20
# For formats that are not parsed: a file's name, and what its entries look like.
_ENTRIES = {
    r"\.ya?ml$": r"(?m)^(?:  )?([\w.-]+):(?:\s|$)",
    r"\.(?:ini|cfg)$": r"(?m)^(\[.+\]|[\w.-]+(?= *[=:]))",
    r"(?:^|/)requirements[^/]*\.(?:txt|in)$": r"(?m)^(\w[\w.-]*)",
}


def losses(edits: Sequence[Edit], changes: Sequence[Change]) -> list[str]:
    """A sentence for each file that is written whole, and no longer has entries that it had."""
    whole = {clean_path(edit.path) for edit in edits if isinstance(edit, Write)}
    sentences = []
    for change in changes:
        if change.path in whole and (lost := list(islice(_lost(change), _MOST_NAMED + 1))):
            named = ", ".join(lost[:_MOST_NAMED]) + (" and more" if len(lost) > _MOST_NAMED else "")
            sentences.append(f"Replacing all of {change.path} would remove: {named}.")
    return sentences


def _lost(change: Change) -> Iterator[str]:
    if change.before is None or change.after is None:
        return
    yield from _lost_keys(data_in(change.path, change.before), data_in(change.path, change.after))
    old, new = (_entries(change.path, file) for file in (change.before, change.after))
    # A file with one entry is rewritten in order to change that entry.
    if len(old) > 1:
        yield from (entry for entry in old if entry not in new)


def _lost_keys(old: object, new: object, above: str = "") -> Iterator[str]:
    if not isinstance(old, dict):
        return
    kept = new if isinstance(new, dict) else {}
    yield from (f"{above}{key}" for key in old if key not in kept)
    for key in filter(kept.__contains__, old):
        yield from _lost_keys(old[key], kept[key], f"{above}{key}.")


def _entries(path: str, file: File) -> dict[str, None]:
    pattern = next((entry for name, entry in _ENTRIES.items() if re.search(name, path)), None)
    return dict.fromkeys(re.findall(pattern, readable(file) or "") if pattern else ())
