"""Whether a page has a statement's figures and names."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from fact_dagster.model import Span
from fact_dagster.text.folding import Folded
from fact_dagster.text.numbers import Figure, claimed_figures, spelled_figures, written_figures
from fact_dagster.text.page_index import PageIndex
from fact_dagster.text.words import Term, occurrences

_MOST_FIGURES = 60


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
    def _spelled(self) -> list[Figure]:
        return _distinct(spelled_figures(self._index.text))

    def check(self, statement: str, near: Iterable[int]) -> FigureCheck:
        """`near` numbers the sentences that bear on the statement."""
        folded = Folded(statement)
        claims = claimed_figures(folded.text)
        if not claims:
            return FigureCheck(0, (), ())
        text = "\n".join(self._index.text[slice(*self._index.sentences[at])] for at in near)
        nearby = _distinct(written_figures(text) + spelled_figures(text))
        found, elsewhere, missing = 0, [], []
        for claim in claims[:: len(claims) // _MOST_FIGURES + 1]:
            span = folded.original_span(Span(claim.figure.start, claim.figure.end))
            if any(map(claim.is_met_by, nearby)):
                found += 1
            elif any(map(claim.is_met_by, self._written)) or any(
                map(claim.is_met_by, self._spelled)
            ):
                elsewhere.append(_with_prefix(statement, span))
            else:
                missing.append(_with_prefix(statement, span))
        return FigureCheck(found, tuple(dict.fromkeys(elsewhere)), tuple(dict.fromkeys(missing)))


def _distinct(figures: list[Figure]) -> list[Figure]:
    return list({figure[2:]: figure for figure in figures}.values())


def _with_prefix(statement: str, span: Span) -> str:
    """The figure with the letters or sign that it is joined to: H100, $5 million."""
    start = span.start
    while span.start - start < 20 and start and _joins(statement[start - 1]):
        start -= 1
    return statement[start : span.end]


def _joins(character: str) -> bool:
    return character in "$€£¥" or (character.isascii() and character.isalpha())


def absent_names(statement: str, names: Sequence[Term], index: PageIndex) -> tuple[str, ...]:
    """The names that the page lacks, with neighbouring words joined: Marie Curie."""
    spans: list[Span] = []
    for name in names:
        if not occurrences(name.key, index.text):
            follows = spans and statement[spans[-1].end : name.start] in (" ", "-")
            spans.append(
                Span(spans.pop().start if follows else name.start, name.start + len(name.text))
            )
    return tuple(statement[start:end] for start, end in spans)
