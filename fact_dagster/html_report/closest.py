"""Where a judge quoted nothing, the passage of the page that shares most with the statement."""

from collections import defaultdict
from collections.abc import Iterable

from fact_dagster.store.home import Home
from fact_dagster.store.pages import stream_texts
from fact_dagster.store.record_tables import PAGE_TEXTS
from fact_dagster.store.schema import Row
from fact_dagster.text.page_index import PageIndex, held_weight, rarity, widened
from fact_dagster.text.words import digit_terms, distinct_terms

# Searching every page of a large system would take longer than all the rest of the report.
CHARS_A_SYSTEM = 3_000_000
_LONGEST = 600
_ENOUGH = 200

# By (text id, statement); "" where the page has no word of the statement.
Passages = dict[tuple[str, str], str]


def closest_passages(home: Home, pairs: Iterable[Row]) -> Passages:
    """The pages of unsupported pairs are searched first, until `CHARS_A_SYSTEM` are spent."""
    statements = defaultdict(set)
    for pair in sorted(pairs, key=lambda pair: pair["verdict"] != "unsupported"):
        if pair["verdict"] and pair["page_status"] == "ok" and not pair["evidence"]:
            statements[pair["text_id"]].add(pair["statement"])
    if not statements:
        return {}
    with home.reading() as db:
        sizes = db.select(PAGE_TEXTS, ["text_id", "chars"], text_id=list(statements))
    chars = {row["text_id"]: row["chars"] for row in sizes}
    searched, left = [], CHARS_A_SYSTEM
    for text_id in statements:
        if chars[text_id] <= left:
            searched.append(text_id)
            left -= chars[text_id]
    passages: Passages = {}
    for text_id, text in stream_texts(home, searched):  # a text never changes
        index = PageIndex(text)
        passages |= {(text_id, one): _closest(one, index) for one in statements[text_id]}
    return passages


def _closest(statement: str, index: PageIndex) -> str:
    held = index.holders(distinct_terms(statement) + digit_terms(statement))
    if not held.any():
        return ""
    weights = rarity(held)
    own = held_weight(weights, held)
    first = last = int((own + held_weight(weights, widened(held, 1)) / 2).argmax())
    if len(index.plain(first, last)) < _ENOUGH:
        first -= bool(first > 0 and own[first - 1])
        last += bool(last + 1 < len(own) and own[last + 1])
    passage = " ".join(index.plain(first, last).split())
    return passage if len(passage) <= _LONGEST else passage[: _LONGEST - 1] + "…"
