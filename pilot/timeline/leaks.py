"""Looks through a whole record for secrets, before it is handed to someone else."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from sqlalchemy import select

from pilot.base.text import well_formed
from pilot.files.file import Change, File
from pilot.files.scan import Scan, Scanner
from pilot.files.secrets.places import secret_files
from pilot.files.secrets.redactor import Secrets
from pilot.llm.providers.keys import known_keys
from pilot.schema.settings import Settings
from pilot.store.content import Tree, differing
from pilot.store.record import Record
from pilot.store.tables import Blob, Step, Table

_PACKED = ("blobs", "trees")


def survey(root: Path) -> Scan:
    """The project's secret files and ignored folders, found without writing to its record."""
    return Scanner(root, keep=lambda _: None).scan()


def secrets_of(root: Path, scan: Scan, settings: Settings) -> Secrets:
    return Secrets.gather(root, secret_files(root, scan), known_keys(settings))


def leaks_in(record: Record, secrets: Secrets) -> list[str]:
    """Where each one is and what it looks like, never its value."""
    return list(dict.fromkeys([*_in_files(record, secrets), *_in_tables(record, secrets)]))


def _in_files(record: Record, secrets: Secrets) -> Iterator[str]:
    content = record.content
    names: dict[str, str] = {}
    earlier: Tree = {}
    for step_id, name in record.session.execute(select(Step.id, Step.tree).order_by(Step.id)):
        tree = content.tree(name)
        for path in differing(earlier, tree):
            if path in tree:
                names.setdefault(tree[path].blob, f"{well_formed(path)} at step {step_id}")
        earlier = tree
    for blob in record.session.scalars(select(Blob.hash)).all():
        yield from secrets.leaks(Change(names.get(blob, "a draft"), None, File(content.blob(blob))))


def _in_tables(record: Record, secrets: Secrets) -> Iterator[str]:
    for table in Table.metadata.tables.values():
        for row in () if table.name in _PACKED else record.session.execute(select(table)):
            text = "\n".join(_texts(list(row)))
            for leak in secrets.leaks(Change("", None, File(text.encode(errors="replace")))):
                yield f"the table {table.name}, row {row[0]}: {leak.partition(': ')[2]}"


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
