"""A page and a paragraph, without what would give the system away."""

import re
from collections.abc import Sequence

from fact_dagster.extract.document import Block
from fact_dagster.text.url_secrets import any_spelling, masked
from fact_dagster.urls import TRACKING_NAMES, canonical_url

_SOURCE_LINE = re.compile(r"(?<=^URL Source: )\S+", re.MULTILINE)
_CHARS_EACH_SIDE = 1000
# Gemini cites through this redirect, and so does no other system.
_REDIRECT = re.compile(r"https?://vertexaisearch\.cloud\.google\.com/[\w/=%-]*", re.IGNORECASE)
_ASSISTANTS = "chatgpt|openai|perplexity|gemini|grok|claude|anthropic|copilot|deepseek|kimi|doubao"
_AND, _IS = f"{any_spelling('&')}(?:amp(?:;|%3B))*", any_spelling("=")
_VALUE = rf"(?:(?!{_AND}|{any_spelling('#')})(?:[\w%+~-]|\\_|\.(?=\w)))*"
_TAG = (
    rf"(?:(?:{TRACKING_NAMES}|utm(?:\\_|%5F)\w*){_IS}"
    rf"|(?:ref|referr?er|source|src|via|from){_IS}(?=(?:www\.)?(?:{_ASSISTANTS}))){_VALUE}"
)
_TAGS = re.compile(
    rf"({any_spelling('?')})(?>{_TAG}{_AND})++(?!{_TAG})"  # other parameters follow
    rf"|(?:{any_spelling('?')}|{_AND}){_TAG}"
    r"|#?:~:text=[^\s)\]>\"]*",  # a link to quoted words, as Gemini and ChatGPT write them
    re.IGNORECASE | re.ASCII,
)


def blinded(text: str) -> str:
    """Without secrets, and the tags that name a system. A page's links repeat the cited address."""
    text = _SOURCE_LINE.sub(lambda address: canonical_url(address[0]), text, count=1)
    return _TAGS.sub(r"\1", _REDIRECT.sub("(a redirect)", masked(text)))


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
