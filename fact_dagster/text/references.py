"""Where a page lists the works that it cites. Their titles are not what the page says."""

import re
from collections.abc import Iterator

from fact_dagster.model import Span

_HEADING = re.compile(
    r"\n[#*_ \d.]{0,9}(?i:references?(?: and notes| cited| list)?|bibliography|further reading"
    r"|(?:works|literature) cited|参考文献|参考资料)[*_:： ]{0,4}(?=\n)"
)
_AUTHOR = r"[A-Z][a-z'-]+,? [A-Z]{1,3}[.,]|(?:[A-Z]\. ?){1,3}[A-Z][a-z]+(?:,| and| &| et)"
_YEAR = r"(?:19|20)\d\d"
# In a PDF's text, entries run on in one line, and folding leaves two spaces of each one's [n].
_ENTRY = re.compile(
    rf"(?:\n|  )[*\- ]{{0,4}}(?:\d{{1,3}}\. +)?(?:{_AUTHOR})(?=[^\n]{{0,400}}{_YEAR})"
)
_SIGN = re.compile(
    rf"{_AUTHOR}|\({_YEAR}[a-z]?\)[.,]|[,.] ?{_YEAR}[.;,(]|\d[,:] ?\d+[-–]\d|pp\. \d|(?i:doi)[:.]"
    rf"|Google Scholar|Retrieved|\[[JMCDR]\]|\n(?: |\d{{1,3}}\. )[^\n]{{0,300}}{_YEAR}"
)
_GAP = 400  # the most text between two signs of one list
_ENTRIES_WITHOUT_A_HEADING = 3


def reference_lists(text: str) -> Iterator[Span]:
    """Of a folded text. A list goes on for as long as it looks like one."""
    end = 0
    for start in sorted((*(one.start() for one in _HEADING.finditer(text)), *_unheaded(text))):
        last = start
        while start >= end and (sign := _SIGN.search(text, last, last + _GAP)):
            last = sign.end()
        if last > start:
            line_end = text.find("\n", last, last + _GAP)
            end = line_end if line_end >= 0 else min(len(text), last + _GAP)
            yield Span(start, end)


def _unheaded(text: str) -> Iterator[int]:
    """A lone entry is a page's own byline, or how it asks to be cited."""
    entries = [entry.start() for entry in _ENTRY.finditer(text)]
    for first, last in zip(entries, entries[_ENTRIES_WITHOUT_A_HEADING - 1 :], strict=False):
        if last - first < _ENTRIES_WITHOUT_A_HEADING * _GAP:
            yield first
