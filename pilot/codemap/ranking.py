"""Orders files by their words, then lets the best of them raise their imports, importers and tests."""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from pilot.codemap.digests import Digest, code_of
from pilot.codemap.imports import Modules, is_test, module_of, name_of, tested_name
from pilot.codemap.words import each_term, query_terms, rarity, saturated

# What a term is worth in each place, where its count in the text is worth up to one.
_IN_DEFINED_NAME = 0.3
_IN_FILE_NAME = 0.6
_IN_FOLDER_NAME = 0.3

# What a file's neighbours gain, where the best match by words scores one.
_BESIDE_NAMED = 0.6
_BESIDE_MATCH = 0.1
_NAMED_THAT_SPREAD = 20
_MATCHES_THAT_SPREAD = 5

_SUPPORTING = 0.6
"""Tests, prose and translations repeat the code's words, but are seldom the first thing to change."""
_PROSE_OR_DATA = (".md", ".rst", ".txt", ".po", ".pot", ".csv", ".tsv", ".svg", ".log")
_MOST_NAMESAKES = 3
_SHORTEST_INNER_TERM = 4


def rank_files(digests: Mapping[str, Digest], query: str, named: Sequence[str]) -> list[str]:
    first = list(dict.fromkeys([*(path for path in named if path in digests), *_mentioned(digests, query)]))
    scores = _word_scores(digests, query)
    matches = [path for path in _best_first(scores)[:_MATCHES_THAT_SPREAD] if path not in first]
    seeds = {
        **dict.fromkeys(first[:_NAMED_THAT_SPREAD], _BESIDE_NAMED),
        **{path: _BESIDE_MATCH * scores[path] for path in matches},
    }
    for path, gain in _gains(digests, seeds).items():
        scores[path] = scores.get(path, 0.0) + gain
    for path in first:
        scores.pop(path, None)
    return first + _best_first(scores)


def _best_first(scores: Mapping[str, float]) -> list[str]:
    return sorted(sorted(scores), key=scores.__getitem__, reverse=True)


def _mentioned(digests: Mapping[str, Digest], query: str) -> Iterator[str]:
    """The files that the query names, by the end of their path or, as a traceback does, by a longer one."""
    mentions = [word.rstrip(".") for word in dict.fromkeys(re.findall(r"[\w./@-]+", query))]
    by_name: dict[str, list[str]] = {word.rpartition("/")[2]: [] for word in mentions if "." in word or "/" in word}
    for path in digests:
        if (namesakes := by_name.get(path.rpartition("/")[2])) is not None:
            namesakes.append(path)
    for mention in mentions:
        namesakes = by_name.get(mention.rpartition("/")[2], [])
        within = [path for path in namesakes if f"/{mention}".endswith(f"/{path}")]
        around = [path for path in namesakes if path.endswith(f"/{mention}")]
        if within:
            yield max(within, key=len)
        elif len(around) <= _MOST_NAMESAKES:
            yield from around


def _word_scores(digests: Mapping[str, Digest], query: str) -> dict[str, float]:
    """BM25 over the text, with more for a term in a defined name or the path. The best file scores one."""
    terms = query_terms(query)
    wanted = frozenset(map(code_of, terms))
    # File names often run words together, as in `linkcheck.py`.
    long_terms = "|".join(sorted((term for term in terms if len(term) >= _SHORTEST_INNER_TERM), key=len, reverse=True))
    inner_term = re.compile(long_terms or "(?!)")
    average = sum(digest.length for digest in digests.values()) / (len(digests) or 1) or 1
    # Arrays, since a long query meets a large project millions of times.
    holders = {code: (array("I"), array("f")) for code in sorted(wanted)}

    @cache
    def wanted_in(name: str) -> frozenset[int]:
        return wanted.intersection(map(code_of, [*each_term(name), *inner_term.findall(name.lower())]))

    for index, (path, digest) in enumerate(digests.items()):
        length = digest.length / average
        worths = {
            code: saturated(count, length) + _IN_DEFINED_NAME * defined for code, count, defined in digest.hits(wanted)
        }
        folder, _, name = module_of(path).rpartition("/")
        for words, worth in ((name, _IN_FILE_NAME), (folder, _IN_FOLDER_NAME)):
            for code in wanted_in(words):
                worths[code] = worths.get(code, 0.0) + worth
        for code, worth in worths.items():
            indexes, values = holders[code]
            indexes.append(index)
            values.append(worth)

    totals = [0.0] * len(digests)
    for indexes, values in holders.values():
        weight = rarity(len(indexes), len(digests))
        for index, worth in zip(indexes, values, strict=True):
            totals[index] += weight * worth
    scores = {path: total * _prior(path) for path, total in zip(digests, totals, strict=True) if total}
    best = max(scores.values(), default=1.0)
    return {path: score / best for path, score in scores.items()}


def _prior(path: str) -> float:
    return _SUPPORTING if path.endswith(_PROSE_OR_DATA) or is_test(path) else 1.0


def _gains(digests: Mapping[str, Digest], seeds: Mapping[str, float]) -> Mapping[str, float]:
    gains: defaultdict[str, float] = defaultdict(float)
    if not seeds:
        return gains
    modules = Modules(digests)
    importers = _importers(digests, modules, seeds)
    subjects = {seed: _subject(seed) for seed in seeds}
    wanted = {name for name, _ in subjects.values()}
    namesakes = [(path, subject) for path in digests if (subject := _subject(path))[0] in wanted]
    for seed, strength in seeds.items():
        imported = {modules.resolve(seed, reference) for reference in digests[seed].references.split()}
        name, seed_is_test = subjects[seed]
        by_name = {path for path, subject in namesakes if subject == (name, not seed_is_test)}
        for group in ({path for path in imported if path}, importers[seed], by_name):
            for path in group:
                gains[path] += strength / len(group) ** 0.5  # Being one of many neighbours says little.
    return gains


def _subject(path: str) -> tuple[str, bool]:
    """`cart.py` and `test_cart.py` have one subject; the flag tells which is the test."""
    return (tested_name(path), True) if is_test(path) else (name_of(path), False)


def _importers(digests: Mapping[str, Digest], modules: Modules, seeds: Mapping[str, float]) -> dict[str, set[str]]:
    """Resolves only the references that could mean a seed, which spares building the whole graph."""
    names = "|".join(re.escape(name) for name in sorted({name_of(seed) for seed in seeds}))
    ending = re.compile(rf"(?:{names}|\.)(?:/index)?(?:\.\w+|/)?$", re.MULTILINE)
    importers: dict[str, set[str]] = {seed: set() for seed in seeds}
    for path, digest in digests.items():
        if ending.search(digest.references):
            for reference in filter(ending.search, digest.references.split()):
                if (target := modules.resolve(path, reference)) in importers:
                    importers[target].add(path)
    return importers
