"""The code map: which files of a project matter to a request, and an outline of them that fits a prompt."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import TypeAlias

from pilot.codemap.cache import DigestCache
from pilot.codemap.digests import BINARY, GENERATED, Digest, digest_of
from pilot.codemap.generated import is_generated
from pilot.codemap.overview import describe
from pilot.codemap.ranking import rank_files
from pilot.codemap.source import suffix_of

TextOf: TypeAlias = Callable[[str], str | None]
"""Gives the text at a path, or None for a binary file."""


class CodeMap:
    """`files` maps each path to the hash of its content. Results depend on the arguments alone, never on the cache."""

    def __init__(self, cache_file: Path) -> None:
        self._cache = DigestCache(cache_file)
        self._suffix_unless_generated = cache(lambda path: None if is_generated(path) else suffix_of(path))
        self._last_ranking: tuple[object, list[str]] = None, []

    def rank(self, files: Mapping[str, str], text_of: TextOf, query: str, *, named: Sequence[str] = ()) -> list[str]:
        """The text files that bear on the query, best first: `named`, then any that the query names, then the rest."""
        # The roles of one task ask the same in turn.
        asked, (earlier, ranked) = (dict(files), query, tuple(named)), self._last_ranking
        if asked != earlier:
            texts = {path: digest for path, digest in self._digests(files, text_of).items() if digest.length != BINARY}
            ranked = rank_files(texts, query, named)
            self._last_ranking = asked, ranked
        return list(ranked)

    def overview(self, files: Mapping[str, str], text_of: TextOf, ranked: Sequence[str], characters: int) -> str:
        """An outline of the project within the budget. It reads only those files whose signatures it may show."""
        digests = self._digests(files, text_of)
        others = sorted(digests, key=lambda path: (digests[path].length == BINARY, path.count("/")))
        paths = list(dict.fromkeys([*(path for path in ranked if path in digests), *others]))
        return describe(paths, lambda path: text_of(path) if digests[path].length > 0 else None, characters)

    def _digests(self, files: Mapping[str, str], text_of: TextOf) -> dict[str, Digest]:
        # The same content reads differently in another language.
        suffixes = ((path, self._suffix_unless_generated(path)) for path in sorted(files))
        keys = {path: files[path] + suffix for path, suffix in suffixes if suffix is not None}
        digests = self._cache.get(keys, lambda path: digest_of(path, text_of(path)))
        return {path: digest for path, digest in digests.items() if digest.length != GENERATED}
