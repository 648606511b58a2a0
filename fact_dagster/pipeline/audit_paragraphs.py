"""A statement's paragraph without citations or markup, whose style would give the system away."""

from collections.abc import Sequence

from fact_dagster.extract.document import Block

_CHARS_EACH_SIDE = 1000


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
