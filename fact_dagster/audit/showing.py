"""A stored page as a rater sees it."""

import re

from fact_dagster.model import Span
from fact_dagster.text.folding import Folded
from fact_dagster.text.words import digit_terms, distinct_terms, occurrences
from fact_dagster.urls import canonical_url

_SOURCE_LINE = re.compile(r"(?<=^URL Source: )\S+", re.MULTILINE)
_WORD_ENDING = re.compile("[a-z]{0,30}")


def blind_page(text: str) -> str:
    """A reader's header repeats the cited address, whose `utm_source` can name the system."""
    return _SOURCE_LINE.sub(lambda address: canonical_url(address[0]), text, count=1)


def highlights(statement: str, page: str) -> list[Span]:
    """Where the page has the statement's words and figures: in order, and not overlapping."""
    folded = Folded(page)
    # "İ" is the one letter whose lower case is longer, which would shift every later place.
    text = folded.text.replace("İ", "I").lower()
    places = []
    for term in (*distinct_terms(statement), *digit_terms(statement)):
        for start in occurrences(term.key, text):
            end = start + len(term.key)
            if term.key[-1].isascii() and (ending := _WORD_ENDING.match(text, end)):
                end = ending.end()
            places.append(folded.original_span(Span(start, end)))
    merged: list[Span] = []
    for place in sorted(places):
        if merged and place.start <= merged[-1].end:
            merged[-1] = Span(merged[-1].start, max(merged[-1].end, place.end))
        else:
            merged.append(place)
    return merged
