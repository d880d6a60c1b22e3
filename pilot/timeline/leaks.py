"""Looks through a whole record for secrets, before it is handed to someone else."""

import json
from collections.abc import Iterator
from contextlib import suppress

from pilot.base.text import well_formed
from pilot.files.file import Change, File
from pilot.files.secrets.redactor import Secrets
from pilot.store.content import Tree, differing
from pilot.store.record import Record


def leaks_in(record: Record, secrets: Secrets) -> list[str]:
    """Where each one is and what it looks like, never its value."""
    return list(dict.fromkeys([*_in_files(record, secrets), *_in_tables(record, secrets)]))


def _in_files(record: Record, secrets: Secrets) -> Iterator[str]:
    content = record.content
    names: dict[str, str] = {}
    earlier: Tree = {}
    for step_id, name in record.history.columns("id", "tree"):
        tree = content.tree(name)
        for path in differing(earlier, tree):
            if path in tree:
                names.setdefault(tree[path].blob, f"{well_formed(path)} at step {step_id}")
        earlier = tree
    for blob in content.blob_names():
        yield from secrets.leaks(Change(names.get(blob, "a draft"), None, File(content.blob(blob))))


def _in_tables(record: Record, secrets: Secrets) -> Iterator[str]:
    for table, row in record.plain_rows():
        text = "\n".join(_texts(list(row)))
        for leak in secrets.leaks(Change("", None, File(text.encode(errors="replace")))):
            yield f"the table {table}, row {row[0]}: {leak.partition(': ')[2]}"


def _texts(value: object) -> Iterator[str]:
    """JSON is unpacked at every level, since its escapes would hide a secret."""
    if isinstance(value, str) and value.startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from (f"{key}: {text}" for text in _texts(item))
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item)
