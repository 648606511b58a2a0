"""What a rater sees of a page and a paragraph, without what would give the system away."""

import re
from collections.abc import Sequence

from fact_dagster.extract.document import Block
from fact_dagster.model import Span
from fact_dagster.text.folding import Folded
from fact_dagster.text.words import digit_terms, distinct_terms, occurrences
from fact_dagster.urls import canonical_url

_SOURCE_LINE = re.compile(r"(?<=^URL Source: )\S+", re.MULTILINE)
_WORD_ENDING = re.compile("[a-z]{0,30}")
_CHARS_EACH_SIDE = 1000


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


def paragraph_of(blocks: Sequence[Block], start: int | None, end: int | None) -> str:
    """With the header above a table's row, and the line that leads into a list item."""
    if start is None or end is None:
        return ""
    own = [n for n, block in enumerate(blocks) if block.line.start < end and start < block.line.end]
    if not own:
        return ""
    lines = [_cut_around(blocks[n], start, end) for n in own]
    if lead := _lead(blocks, own[0]):
        lines.insert(0, _cut_around(lead, lead.line.end, lead.line.end))
    return "\n".join(filter(None, lines))


def _lead(blocks: Sequence[Block], number: int) -> Block | None:
    line = blocks[number].line
    earlier = reversed(blocks[:number])
    if line.kind == "row":
        block = next((block for block in earlier if block.line.kind != "row"), None)
        return block if block and block.line.kind == "header" else None
    if line.kind == "text" and line.depth:
        return next(
            (b for b in earlier if b.line.kind != "text" or b.line.depth < line.depth), None
        )
    return None


def _cut_around(block: Block, start: int, end: int) -> str:
    cells = []
    for part in block.parts:
        first = sum(at < start - _CHARS_EACH_SIDE for at in part.origin)
        last = sum(at < end + _CHARS_EACH_SIDE for at in part.origin)
        cells.append("…" * (first > 0) + part.text[first:last] + "…" * (last < len(part.text)))
    return " | ".join(cell.strip() for cell in cells)
