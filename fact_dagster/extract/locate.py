"""Find the place in a report of pairs that a model wrote."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from urllib.parse import unquote

from fact_dagster.extract.document import Document, read_document
from fact_dagster.extract.rules import extract_from
from fact_dagster.extract.statements import Passage
from fact_dagster.model import Extraction, Pair, Report, Span
from fact_dagster.urls import canonical_url

FOREIGN_URL = "the report does not lead to this URL"

_FOUND_WORDS = 0.7  # of a statement's words must stand in its place
_FOUND_WORDS_AT_URL = 0.5  # are enough where that place cites the same URL
_PLACED_PAIRS = 0.8  # of the pairs must have a place, or the cited share would be a guess
_MOST_SENTENCES = 6
_MOST_CANDIDATES = 5
_COMMON = 200  # sentences; a word in more of them says nothing about a place
_WORD = re.compile(r"(?=([\u3400-\u9fff]{2}))|([^\W_\u3400-\u9fff]+)")


def locate_pairs(report: Report, pairs: Iterable[Pair]) -> Extraction:
    """The same pairs in the same order, each with its place where that is clear."""
    document = read_document(report.text)
    by_rules = extract_from(document, report.annotations)
    cited_at: defaultdict[str, list[Span]] = defaultdict(list)
    for pair in by_rules.pairs:
        cited_at[_comparable(pair.url)] += pair.places
    known = {
        *cited_at,
        *map(_comparable, document.sources.urls),
        *(_comparable(annotation.url) for annotation in report.annotations),
    }
    index = _SentenceIndex(document)
    located = []
    for pair in pairs:
        url = _comparable(pair.url)
        place = index.find(pair.statement, cited_at.get(url, []))
        is_foreign = url and url not in known and not _is_written(pair.url, report.text)
        flag = pair.flag or (FOREIGN_URL if is_foreign else None)
        located.append(replace(pair, places=(place,) if place else pair.places, flag=flag))
    citing = [pair for pair in located if pair.url]
    prose_chars, cited_chars = document.measure([p for pair in citing for p in pair.places])
    is_known = sum(bool(pair.places) for pair in citing) >= _PLACED_PAIRS * len(citing)
    return Extraction(
        pairs=tuple(located),
        prose_chars=prose_chars,
        cited_chars=cited_chars if is_known else None,
        notes=() if citing else by_rules.notes,
    )


def words_of(text: str) -> set[str]:
    """Words in lower case, and for Chinese every two characters in a row."""
    return {pair or word for pair, word in _WORD.findall(text.casefold())}


def _comparable(url: str) -> str:
    return unquote(canonical_url(url)).rstrip("/")


def _is_written(url: str, text: str) -> bool:
    """Whether the whole URL stands in the text, and not just as the start of a longer one."""
    return re.search(re.escape(url) + r"(?![\w/%=&-]|[.?]\w)", text) is not None


class _SentenceIndex:
    def __init__(self, document: Document) -> None:
        self._places: list[Span] = []
        self._words: list[set[str]] = []
        self._holders: defaultdict[str, list[int]] = defaultdict(list)
        for prose in document.prose():
            for start, end in Passage(prose).sentences:
                words = words_of(prose.text[start:end])
                for word in words:
                    self._holders[word].append(len(self._words))
                self._places.append(prose.place(start, end))
                self._words.append(words)

    def find(self, statement: str, cited_at: list[Span]) -> Span | None:
        """The shortest run of sentences that holds most of the statement's words.

        Of two that hold as many, the one that cites the pair's URL is meant.
        """
        wanted = words_of(statement)
        holders = (self._holders.get(word, []) for word in wanted)
        votes = Counter(number for found in holders if len(found) <= _COMMON for number in found)
        best: tuple[int, bool, int] = (0, False, 0)
        place = None
        for seed in sorted(votes, key=lambda number: (-votes[number], number))[:_MOST_CANDIDATES]:
            first, last, held = self._grown(seed, wanted)
            span = Span(self._places[first].start, self._places[last].end)
            cites = any(start < span.end and span.start < end for start, end in cited_at)
            if (score := (held, cites, first - last)) > best:
                best, place = score, span
        needed = (
            _FOUND_WORDS_AT_URL * len(wanted) if best[1] else max(3, _FOUND_WORDS * len(wanted))
        )
        return place if best[0] >= needed else None

    def _grown(self, seed: int, wanted: set[str]) -> tuple[int, int, int]:
        """Take in a neighbour while it adds more than a few chance words."""
        first = last = seed
        missing = wanted - self._words[seed]
        while last - first + 1 < _MOST_SENTENCES:
            sides = [n for n in (first - 1, last + 1) if 0 <= n < len(self._words)]
            gain, side = max(((len(missing & self._words[n]), n) for n in sides), default=(0, 0))
            if gain < max(2, 0.3 * min(len(self._words[side]), len(wanted))):
                break
            first, last, missing = min(first, side), max(last, side), missing - self._words[side]
        return first, last, len(wanted) - len(missing)
