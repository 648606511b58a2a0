"""An item as every sheet and page shows it. Only its statement and page choose what is marked."""

import re

import numpy as np

from fact_dagster.audit.answers import Standing
from fact_dagster.audit.blinding import blinded
from fact_dagster.audit.sheet_format import FIRST_ANSWERS, PASSAGES
from fact_dagster.model import Span
from fact_dagster.store.schema import Row
from fact_dagster.text.folding import Folded
from fact_dagster.text.page_index import PageIndex
from fact_dagster.text.passages import GAP
from fact_dagster.text.quotes import plain_quote
from fact_dagster.text.url_secrets import without_echo
from fact_dagster.text.words import digit_terms, distinct_terms, occurrences

_MOST_PASSAGES = 10
_PASSAGES_IN_A_CELL = 3
_PASSAGE_CHARS = 350  # a sentence takes its neighbours along while they fit
_WORD_ENDING = re.compile("[a-z]{0,30}")
_NO_PASSAGE = "No passage has words of the statement. Read the page."


def shown_item(item: Row, page: str, dispute: Standing | None = None) -> Row:
    shown: Row = {name: blinded(item[name]) for name in ("statement", "paragraph", "url")}
    page = blinded(without_echo(item["url"], page))
    return {
        "item_id": item["item_id"],
        **shown,
        "page": page,
        "passages": [
            {"start": start, "text": " ".join(plain_quote(page[start:end]).split())}
            for start, end in closest_passages(shown["statement"], page)
        ],
        FIRST_ANSWERS: [
            {name: row[name] for name in ("rater", "label", "note")}
            for _, row in sorted(dispute.first.items() if dispute else ())
        ],
    }


def with_highlights(shown: Row) -> Row:
    statement = shown["statement"]
    return shown | {
        "highlights": highlights(statement, shown["page"]),
        "passages": [
            passage | {"highlights": highlights(statement, passage["text"])}
            for passage in shown["passages"]
        ],
    }


def as_cells(shown: Row) -> dict[str, str]:
    passages = [passage["text"] for passage in shown["passages"][:_PASSAGES_IN_A_CELL]]
    return {
        **{name: shown[name] for name in ("item_id", "statement", "paragraph", "url", "page")},
        PASSAGES: GAP.join(passages) or _NO_PASSAGE,
        FIRST_ANSWERS: "\n".join(
            f"{row['rater']}: {row['label']}" + (f" ({row['note']})" if row["note"] else "")
            for row in shown[FIRST_ANSWERS]
        ),
    }


def closest_passages(statement: str, page: str) -> list[Span]:
    """Those with the most of the statement's rarer words and figures, best first."""
    index = PageIndex(page)
    own, in_context = index.closeness(statement)
    scores = np.where(own > 0, in_context, 0)
    scores[index.is_reference] /= 2
    is_free = np.ones(len(scores), dtype=bool)
    passages: list[Span] = []
    while len(passages) < _MOST_PASSAGES and (scores * is_free).any():
        first = last = int(np.argmax(scores * is_free))
        for at in (last + 1, first - 1):
            if 0 <= at < len(is_free) and is_free[at]:
                wider = min(first, at), max(last, at)
                if len(index.plain(*wider)) <= _PASSAGE_CHARS:
                    first, last = wider
        is_free[first : last + 1] = False
        passages.append(index.original_span(first, last))
    return passages


def highlights(statement: str, page: str) -> list[Span]:
    """Where the page has the statement's words and figures: in order, and not overlapping."""
    folded = Folded(page)
    text = folded.text.lower()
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
