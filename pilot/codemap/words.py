"""Turns code and prose into comparable terms: `parseHTTPHeaders` and "parsing a header" share two."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

_IDENTIFIER = re.compile(r"\w{2,80}")
_WORD = re.compile(r"[^\W_]{2,80}")
_IDEOGRAPH = r"\u3040-\u30ff\u4e00-\u9fff"
_PART = re.compile(rf"[A-Z]{{2,}}s?(?![a-z])|[{_IDEOGRAPH}]+|[A-Z]?[^\W\dA-Z_{_IDEOGRAPH}]+|\d{{3,}}")
_IDEOGRAPHS = re.compile(f"[{_IDEOGRAPH}]{{2}}")
_BRITISH = re.compile(r"(?<=\w{3})(?:our(?=s?$|ed$|ing$|ite)|is(?=e[sdr]?$|ing$|ations?$))")
_FILLER = """
    about after also an and any are as at be been being but by can could did do does each for from had has have how if
    in instead into is it its just let like me more my no not of on only or our please rather self should so some such
    than that the their them then there these they this those to too us very want was we were what when where which
    while who why will with would you your
"""
_SATURATION = 3.0
_LENGTH_PENALTY = 0.75
_STOP_WORDS = frozenset(_FILLER.split())


def terms_of(text: str) -> Counter[str]:
    terms: Counter[str] = Counter()
    for identifier, count in Counter(_IDENTIFIER.findall(text)).items():
        for term in _split(identifier):
            terms[term] += count
    return terms


def each_term(name: str) -> list[str]:
    """The terms of a short text, uncounted, which is quicker."""
    return [term for word in _WORD.findall(name) for term in _split(word)]


def query_terms(query: str) -> list[str]:
    """The distinct terms of a query, in a fixed order, so that sums over them repeat to the last bit."""
    joined = " ".join(word.replace("-", "") for word in re.findall(r"\b\w+(?:-\w+)+", query))  # to-do, e-mail
    return sorted(terms_of(f"{query} {joined}"))


def rarity(holders: int, total: int) -> float:
    """BM25's weight for a term that this many of all documents hold."""
    return math.log(1 + (total - holders + 0.5) / (holders + 0.5))


def saturated(count: float, relative_length: float) -> float:
    """BM25's worth, below one, of a term's count in a document of this length beside the average."""
    return count / (count + _SATURATION * (1 - _LENGTH_PENALTY + _LENGTH_PENALTY * relative_length))


def relevance(texts: Iterable[str], query: str) -> list[float]:
    """The BM25 score of each text among these."""
    documents = [terms_of(text) for text in texts]
    lengths = [document.total() for document in documents]
    average = (sum(lengths) or 1) / (len(lengths) or 1)
    scores = [0.0] * len(documents)
    for term in query_terms(query):
        holders = [index for index, document in enumerate(documents) if term in document]
        weight = rarity(len(holders), len(documents))
        for index in holders:
            scores[index] += weight * saturated(documents[index][term], lengths[index] / average)
    return scores


@lru_cache(maxsize=30_000)
def _split(identifier: str) -> tuple[str, ...]:
    import snowballstemmer  # type: ignore[import-untyped]

    parts = [part.lower() for part in _PART.findall(identifier)]
    words = [word for part in parts for word in _words(part) if len(word) > 1 and word not in _STOP_WORDS]
    words = [_BRITISH.sub(_american, word) for word in words]
    if len(parts) > 1:
        words.append("".join(parts))  # Whoever names the very identifier finds it before its parts.
    # A stemmer holds state, so threads cannot share one.
    return tuple(snowballstemmer.stemmer("english").stemWords(words))


def _american(ending: re.Match[str]) -> str:
    return "or" if ending[0] == "our" else "iz"


def _words(part: str) -> list[str]:
    """Chinese and Japanese have no spaces, so there each pair of characters stands for a word."""
    return [part[index : index + 2] for index in range(len(part) - 1)] if _IDEOGRAPHS.match(part) else [part]
