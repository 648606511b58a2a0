"""Vendors count offsets in code points, UTF-16 units or UTF-8 bytes."""

import bisect
import itertools
import re
from array import array
from functools import cached_property
from typing import Literal

from fact_dagster.model import Span

Unit = Literal["code points", "utf-16", "utf-8"]

_UNITS: tuple[Unit, ...] = ("code points", "utf-16", "utf-8")
# An address up to its query or first bracket: the part that a link and its annotation share.
_ADDRESS = re.compile(r"https?://[^\s?#()\[\]<>\"，。；）]*")
_SEARCHED_AROUND_A_SPAN = 5_000


class Offsets:
    def __init__(self, text: str) -> None:
        self._text = text
        self._ends: dict[Unit, array[int]] = {}

    def span(self, start: int, end: int, unit: Unit) -> Span:
        """The span in code points, kept inside the text."""
        last = self._code_point(end, unit)
        return Span(min(self._code_point(start, unit), last), last)

    def holds_link(self, start: int, end: int, url: str) -> bool:
        """Whether the text writes this URL in the span, in whichever unit that is counted."""
        address = _ADDRESS.match(url)
        places = self._links.get(_trimmed(address[0]), []) if address else []
        spans = (self.span(start, end, unit) for unit in _UNITS if places)
        # A span may cover only a link's words, which end two characters before its URL.
        return any(
            bisect.bisect_left(places, first) < bisect.bisect_right(places, last + 2)
            for first, last in spans
        )

    def find_near(self, quoted: str, guess: Span) -> Span:
        """Where the text has the quoted words, nearest to the guess; else the guess."""
        reach = _SEARCHED_AROUND_A_SPAN
        after = self._text.find(quoted, guess.start, guess.start + len(quoted) + reach)
        before = self._text.rfind(quoted, max(0, guess.start - reach), guess.start + len(quoted))
        starts = [start for start in (after, before) if start >= 0 and quoted]
        start = min(starts, key=lambda start: abs(start - guess.start), default=None)
        return guess if start is None else Span(start, start + len(quoted))

    def _code_point(self, offset: int, unit: Unit) -> int:
        if unit == "code points" or self._text.isascii():
            return max(0, min(offset, len(self._text)))
        if unit not in self._ends:
            widths = (
                len(character.encode()) if unit == "utf-8" else 1 + (character > "\uffff")
                for character in self._text
            )
            self._ends[unit] = array("q", itertools.accumulate(widths))
        return bisect.bisect_right(self._ends[unit], offset)

    @cached_property
    def _links(self) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for address in _ADDRESS.finditer(self._text):
            places.setdefault(_trimmed(address[0]), []).append(address.start())
        return places


def _trimmed(address: str) -> str:
    return address.rstrip("/.,;:!*")
