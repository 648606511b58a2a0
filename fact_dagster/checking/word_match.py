"""Which of many statements a page has in their own words, with no model and in little time."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from math import ceil

from fact_dagster.model import Label
from fact_dagster.text.words import distinct_terms

# Judging costs far more than looking. So a page is judged only if one stretch of it, of at most
# two of these lengths, has this share of the statement's terms.
_STRETCH = 600
_LEAST_SHARE = 0.7
_FEWEST_TERMS = 3  # fewer meet on a long page by chance


def full_matches(statements: Iterable[str], page: str) -> dict[str, Label]:
    """The statements that the word-overlap judge finds fully supported, with its labels."""
    text = page.lower()
    likely = [statement for statement in statements if _has_together(_keys(statement), text)]
    if not likely:
        return {}
    from fact_dagster.judge.local import LocalJudge  # loads NumPy

    labels = LocalJudge().judge(likely, page)
    return {
        statement: label
        for statement, label in zip(likely, labels, strict=True)
        if label.verdict == "supported" and not (label.partial or label.contradicted)
    }


@lru_cache(maxsize=4096)
def _keys(statement: str) -> list[str]:
    """The longest first, since they are the likeliest to be absent."""
    return sorted((term.key for term in distinct_terms(statement)), key=len, reverse=True)


def _has_together(keys: list[str], text: str) -> bool:
    needed = ceil(_LEAST_SHARE * len(keys))
    on_page = _present(keys, text, needed) if len(keys) >= _FEWEST_TERMS else []
    # A stretch that has enough of the keys cannot lack all of these.
    anchors = on_page[: len(on_page) - needed + 1]
    starts = {start for key in anchors for start in _stretches_with(key, text)}
    return any(_present(on_page, text[at : at + 2 * _STRETCH], needed) for at in starts)


def _present(keys: list[str], text: str, needed: int) -> list[str]:
    """The keys that the text has, or none as soon as they must be too few."""
    found, to_spare = [], len(keys) - needed
    for key in keys:
        if key in text:
            found.append(key)
        elif (to_spare := to_spare - 1) < 0:
            return []
    return found


def _stretches_with(key: str, text: str) -> Iterator[int]:
    """Where they start. They overlap by half, so no short passage falls between two."""
    at = text.find(key)
    while at >= 0:
        start = at - at % _STRETCH
        yield from (max(0, start - _STRETCH), start)
        at = text.find(key, start + _STRETCH)
