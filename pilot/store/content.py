"""What is stored once, by hash: file contents, snapshots and states."""

import json
import zlib
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from operator import itemgetter
from typing import Any, TypeAlias

from sqlalchemy import bindparam, select
from sqlalchemy.dialects.sqlite import insert
from sqlalchemy.orm import Session

from pilot.base.data import Entry, digest, to_json
from pilot.base.errors import RecordError
from pilot.files.file import Change, File
from pilot.schema.state import State
from pilot.store.database import damaged
from pilot.store.tables import Blob, Document, TreeRow

Tree: TypeAlias = Mapping[str, Entry]
_INLINE_CHARACTERS = 100
_LEAST_DRIFT = 64
_CACHED_TREES = 6
_PATH = itemgetter(0)
_CACHED_DOCUMENTS = 256
# Built once: making a statement costs several times as much as running it.
_PUT_BLOB, _PUT_TREE, _PUT_DOCUMENT = (insert(table).on_conflict_do_nothing() for table in (Blob, TreeRow, Document))
_GET_BLOB = select(Blob.zlib).where(Blob.hash == bindparam("name"))
_GET_TREE = select(TreeRow.base, TreeRow.zlib).where(TreeRow.hash == bindparam("name"))
_GET_DRIFT = select(TreeRow.drift).where(TreeRow.hash == bindparam("name"))
_GET_DOCUMENT = select(Document.json).where(Document.hash == bindparam("name"))


def differing(before: Tree, after: Tree) -> list[str]:
    if before is after:
        return []
    changed = [path for path, entry in after.items() if before.get(path) != entry]
    has_lost_any = len(before) + sum(path not in before for path in changed) > len(after)
    return sorted([*changed, *(before.keys() - after.keys() if has_lost_any else ())])


class Content:
    def __init__(self, session: Session) -> None:
        self._connection = session.connection
        self._trees: dict[str, Tree] = {}
        self._traced: tuple[str, dict[str, Entry | None]] = "", {}
        self._documents: dict[str, str] = {}
        self._last_difference: tuple[tuple[str, str], list[str]] = ("", ""), []
        self.shown: Callable[[File], File] = lambda file: file
        """What `file` and `changes` pass each file through. Only a reader may set it. `blob` stays exact."""
        self.file = lru_cache(maxsize=64)(self._load_file)
        self.state = lru_cache(maxsize=4)(self._load_state)

    def forget(self) -> None:
        """After a rollback, what is cached may no longer be stored."""
        self._trees.clear()
        self._documents.clear()

    def put_blob(self, data: bytes) -> str:
        name = digest(data)
        self._connection().execute(_PUT_BLOB, {"hash": name, "zlib": zlib.compress(data)})
        return name

    def blob(self, name: str) -> bytes:
        data = _inflate(self._connection().scalar(_GET_BLOB, {"name": name}))
        if digest(data) != name:
            raise _damaged()
        return data

    def blob_names(self) -> Sequence[str]:
        return self._connection().scalars(select(Blob.hash)).all()

    def put_file(self, file: File | None) -> Entry | None:
        return Entry(file.mode, self.put_blob(file.data)) if file else None

    def _load_file(self, entry: Entry | None) -> File | None:
        return entry and self.shown(File(self.blob(entry.blob), entry.mode))

    def put_tree(self, tree: Tree, near: str | None = None) -> str:
        if near is None:
            return self._put(dict(sorted(tree.items())), None, [])
        return self._put_layer(near, {path: tree.get(path) for path in differing(self.tree(near), tree)})

    def put_changed(self, name: str, files: Mapping[str, File | None]) -> str:
        """Store the tree `name` with these files replaced."""
        before, entries = self.tree(name), {path: self.put_file(files[path]) for path in sorted(files)}
        return self._put_layer(name, {path: entry for path, entry in entries.items() if entry != before.get(path)})

    def _put_layer(self, base: str, layer: Mapping[str, Entry | None]) -> str:
        if not layer:
            return base
        # A copy keeps its order, so sorting it for its hash costs next to nothing.
        tree = dict(self.tree(base))
        _overlay(tree, layer)
        name = self._put(tree, base, list(layer))
        self._last_difference = (base, name), list(layer)
        return name

    def _put(self, tree: Tree, base: str | None, changed: list[str]) -> str:
        """Store a snapshot as its difference from `base`.

        A full one follows once as many entries have changed as it holds, so size stays linear in what changed and
        loading never costs more than two full snapshots.
        """
        name = _tree_hash(tree)
        drift = len(changed) + (self._connection().scalar(_GET_DRIFT, {"name": base}) or 0)
        if base is None or drift > max(len(tree), _LEAST_DRIFT):
            base, drift, changed = None, 0, sorted(tree)
        packed = zlib.compress(to_json({path: tree.get(path) for path in changed}).encode())
        self._connection().execute(_PUT_TREE, {"hash": name, "base": base, "drift": drift, "zlib": packed})
        return self._cache(name, tree)

    def tree(self, name: str) -> Tree:
        layers: dict[str, Any] = {}
        at: str | None = name
        while at is not None and at not in self._trees:
            row = self._connection().execute(_GET_TREE, {"name": at}).first()
            if row is None or at in layers:
                raise _damaged()
            layers[at], at = json.loads(_inflate(row.zlib)), row.base
        if not layers:
            return self._trees[self._cache(name, self._trees[name])]
        tree = dict(self._trees[at]) if at else {}
        for layer in reversed(layers.values()):
            _overlay(tree, {path: entry and Entry(*entry) for path, entry in layer.items()})
        return self._trees[self._cache(name, tree)]

    def entry(self, name: str, path: str) -> Entry | None:
        """One file of a snapshot. It is remembered for those that this one rests on, so that walking back is quick."""
        if self._traced[0] != path:
            self._traced = path, {}
        known, at = self._traced[1], name
        passed: set[str] = set()
        while at not in known:
            row = self._connection().execute(_GET_TREE, {"name": at}).first()
            if row is None or at in passed:
                raise _damaged()
            passed.add(at)
            layer = json.loads(_inflate(row.zlib))
            if path in layer or row.base is None:
                known[at] = Entry(*layer[path]) if layer.get(path) else None
            else:
                at = row.base
        known |= dict.fromkeys(passed, known[at])
        return known[name]

    def _cache(self, name: str, tree: Tree) -> str:
        self._trees.pop(name, None)
        self._trees[name] = tree
        if len(self._trees) > _CACHED_TREES:
            del self._trees[next(iter(self._trees))]
        return name

    def changes(self, before: str, after: str) -> list[Change]:
        old, new = self.tree(before), self.tree(after)
        pair, paths = self._last_difference
        paths = paths if pair == (before, after) else differing(old, new)
        return [Change(path, self.file(old.get(path)), self.file(new.get(path))) for path in paths]

    def put_document(self, value: object) -> str:
        text = to_json(value)
        name = digest(text)
        if name not in self._documents:
            self._connection().execute(_PUT_DOCUMENT, {"hash": name, "json": text})
            self._remember(name, text)
        return name

    def document(self, name: str) -> Any:
        if name not in self._documents:
            text = self._connection().scalar(_GET_DOCUMENT, {"name": name})
            if not isinstance(text, str) or digest(text) != name:
                raise _damaged()
            self._remember(name, text)
        return json.loads(self._documents[name])

    def _remember(self, name: str, text: str) -> None:
        if len(self._documents) >= _CACHED_DOCUMENTS:
            self._documents.clear()
        self._documents[name] = text

    def put_state(self, state: State) -> str:
        """Large fields become documents of their own, so that a step stores only the parts that it changed."""
        work = self._split(dict(state.work))
        return self.put_document(self._split({**dict(state), "work": work}))

    def _load_state(self, name: str) -> State:
        fields = self._joined(self.document(name))
        return State.model_validate({**fields, "work": self._joined(fields["work"])})

    def _split(self, fields: dict[str, Any]) -> dict[str, Any]:
        return {
            name: value if len(to_json(value)) <= _INLINE_CHARACTERS else {"$document": self.put_document(value)}
            for name, value in fields.items()
            if value not in ("", ())
        }

    def _joined(self, fields: dict[str, Any]) -> dict[str, Any]:
        return {
            name: self.document(value["$document"]) if isinstance(value, dict) and "$document" in value else value
            for name, value in fields.items()
        }


def _tree_hash(tree: Tree) -> str:
    return digest("".join([f"{path}\0{mode}\0{blob}\0" for path, (mode, blob) in sorted(tree.items(), key=_PATH)]))


def _overlay(tree: dict[str, Entry], layer: Mapping[str, Entry | None]) -> None:
    for path, entry in layer.items():
        if entry is None:
            tree.pop(path, None)
        else:
            tree[path] = entry


def _inflate(packed: bytes | None) -> bytes:
    limit = 256 * 1024 * 1024
    inflater = zlib.decompressobj()
    try:
        data = inflater.decompress(packed or b"", limit)
    except zlib.error as error:
        raise _damaged() from error
    if not inflater.eof:
        raise _damaged()
    return data


def _damaged() -> RecordError:
    return damaged("stored content is missing or altered")
