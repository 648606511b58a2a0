"""Whether a page has a statement's figures and names."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from fact_dagster.model import Span
from fact_dagster.text.folding import Folded
from fact_dagster.text.numbers import (
    Claim,
    Figure,
    all_figures,
    claimed_figures,
    dated_months,
    spelled_figures,
    written_figures,
)
from fact_dagster.text.page_index import PageIndex
from fact_dagster.text.words import Term, occurrences

_MOST_FIGURES = 60
_PREFIX = re.compile(r"(?:[A-Z][A-Za-z]*-|[A-Za-z]*[A-Za-z$€£¥])\Z")
_DATELINE = 300
_SETTING = 16
# Another figure that stands in this much more of the statement's wording has taken its place.
_SAME_SETTING = 6


@dataclass(frozen=True)
class FigureCheck:
    found: int  # in the sentences that bear on the statement
    elsewhere: tuple[str, ...]  # on the page, but only beside other matters
    missing: tuple[str, ...]


class PageFigures:
    """A page's figures. Most are found in a few sentences, so the rest is read only on demand."""

    def __init__(self, index: PageIndex) -> None:
        self._index = index

    @cached_property
    def _written(self) -> list[Figure]:
        return _distinct(written_figures(self._index.text))

    @cached_property
    def _implied(self) -> list[Figure]:
        return _distinct(spelled_figures(self._index.text) + dated_months(self._index.text))

    def check(self, statement: str, near: Iterable[int]) -> FigureCheck:
        """`near` numbers the sentences that bear on the statement."""
        folded = Folded(statement)
        claims = claimed_figures(folded.text)
        if not claims:
            return FigureCheck(0, (), ())
        text = "\n".join(self._index.text[slice(*self._index.sentences[at])] for at in near)
        nearby = [(figure, _setting(figure, text)) for figure in all_figures(text)]
        # A page's date stands at its top, and its sentences leave the year unsaid.
        dateline = all_figures(self._index.text[:_DATELINE])
        lower = folded.text.lower()
        found, elsewhere, missing = 0, [], []
        for claim in claims[:: len(claims) // _MOST_FIGURES + 1]:
            dated = claim.figure.kind in ("year", "month") and any(map(claim.is_met_by, dateline))
            setting = _setting(claim.figure, lower)
            fits: dict[bool, list[int]] = {True: [0] * dated, False: [0]}
            for figure, other_setting in nearby:
                fits[claim.is_met_by(figure)].append(_likeness(setting, other_setting))
            span = folded.original_span(Span(claim.figure.start, claim.figure.end))
            if fits[True] and max(fits[False]) < max(fits[True]) + _SAME_SETTING:
                found += 1
            elif fits[True] or self._has(claim):
                elsewhere.append(_with_prefix(statement, span))
            else:
                missing.append(_with_prefix(statement, span))
        return FigureCheck(found, tuple(dict.fromkeys(elsewhere)), tuple(dict.fromkeys(missing)))

    def _has(self, claim: Claim) -> bool:
        return any(map(claim.is_met_by, self._written)) or any(map(claim.is_met_by, self._implied))


def _setting(figure: Figure, text: str) -> tuple[str, str, str]:
    """What is written on each side of a figure, read outwards, and the sign of its kind."""
    before = text[max(0, figure.start - _SETTING) : figure.start][::-1]
    after = text[figure.end : figure.end + _SETTING]
    return (
        before.replace(" ", ""),
        after.replace(" ", ""),
        "" if figure.kind == "plain" else figure.kind[:2],
    )


def _likeness(setting: tuple[str, ...], other: tuple[str, ...]) -> int:
    """The length of the wording that two figures share, with a Chinese character as two letters."""
    length = 0
    for sides in zip(setting, other, strict=True):
        for mine, theirs in zip(*sides, strict=False):
            if mine != theirs:
                break
            length += 1 if mine.isascii() else 2
    return length


def _distinct(figures: list[Figure]) -> list[Figure]:
    return list({figure[2:]: figure for figure in figures}.values())


def _with_prefix(statement: str, span: Span) -> str:
    """The figure with the letters or sign that it is joined to: H100, GPT-4, $5 million."""
    prefix = _PREFIX.search(statement, max(0, span.start - 20), span.start)
    return statement[prefix.start() if prefix else span.start : span.end]


def absent_names(statement: str, names: Sequence[Term], index: PageIndex) -> tuple[str, ...]:
    """The names that the page lacks, with neighbouring words joined: Marie Curie."""
    spans: list[Span] = []
    for name in names:
        # A month is checked as a figure, since a page may give it as one.
        if not (occurrences(name.key, index.text) or spelled_figures(name.text.lower())):
            follows = spans and statement[spans[-1].end : name.start] in (" ", "-")
            spans.append(Span(spans.pop().start if follows else name.start, name.end))
    return tuple(statement[start:end] for start, end in spans)
