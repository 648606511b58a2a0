"""Where a judge quoted nothing, the passage of the page that shares most with the statement."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from fact_dagster.score.lineage import Lineage
from fact_dagster.store.home import Home
from fact_dagster.store.page_texts import stream_texts
from fact_dagster.store.tables import PAGE_TEXTS
from fact_dagster.text.page_index import PageIndex
from fact_dagster.text.quotes import plain_quote
from fact_dagster.text.safe import one_line

# Searching every page of a large system would take longer than all the rest of the report.
CHARS_A_SYSTEM = 3_000_000
_LONGEST = 600
_ENOUGH = 200

# By (text id, statement); "" where the page has no word of the statement.
Passages = dict[tuple[str, str], str]


def closest_passages(lineages: Iterable[Lineage], pages: Home | Mapping[str, str]) -> Passages:
    """`pages` holds the texts by id.

    The pages of contradicted and then of unsupported pairs are searched first, until
    `CHARS_A_SYSTEM` are spent.
    """
    statements = defaultdict(set)
    pairs = (pair for lineage in lineages for pair in lineage.pairs)
    for pair in sorted(pairs, key=lambda p: (not p.contradicted, p.verdict != "unsupported")):
        if pair.verdict and pair.page_status == "ok" and pair.text_id and not pair.evidence:
            statements[pair.text_id].add(pair.statement)
    if not statements:
        return {}
    passages: Passages = {}
    for text_id, text in _within_limit(list(statements), pages):
        index = PageIndex(text)
        passages |= {(text_id, one): _closest(one, index) for one in statements[text_id]}
    return passages


def _within_limit(
    text_ids: list[str], pages: Home | Mapping[str, str]
) -> Iterable[tuple[str, str]]:
    if not isinstance(pages, Home):  # those of a single report
        return ((text_id, pages[text_id]) for text_id in text_ids)
    chars = {row["text_id"]: row["chars"] for row in pages.light_rows(PAGE_TEXTS, text_id=text_ids)}
    searched, left = [], CHARS_A_SYSTEM
    for text_id in text_ids:
        if chars[text_id] <= left:
            searched.append(text_id)
            left -= chars[text_id]
    return stream_texts(pages, searched)  # a text never changes


def _closest(statement: str, index: PageIndex) -> str:
    own, in_context = index.closeness(statement)
    if not own.any():
        return ""
    first = last = int(in_context.argmax())
    if len(index.plain(first, last)) < _ENOUGH:
        first -= bool(first > 0 and own[first - 1])
        last += bool(last + 1 < len(own) and own[last + 1])
    return one_line(plain_quote(index.quote(first, last)), _LONGEST)
