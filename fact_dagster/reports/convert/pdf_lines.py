"""Undo a PDF's line wrapping."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import replace

from fact_dagster.reports.convert.inline import BOUNDARY, Run
from fact_dagster.reports.convert.pdf_text import Fragment

_UNSPACED = re.compile("[\u3000-\u9fff\uff00-\uffef]")
_URL_START = re.compile(r"https?:")
_URL_CHARACTERS = re.compile(r"[\w\-.~:/?#@!$&'()*+,;=%]+", re.ASCII)
_MARK_OF_A_URL = re.compile(r"[/_=&%#?]|\w[.-]\w|[a-zA-Z]\d|\d[a-zA-Z]")


def side_by_side(left: Fragment, right: Fragment) -> bool:
    level = abs(left.y - right.y) < 0.5 * max(left.size, right.size)
    return left.page == right.page and level and right.left >= left.right


def lines_of(fragments: Sequence[Fragment]) -> list[Fragment]:
    """Join the fragments that share a line."""
    lines: list[Fragment] = []
    for fragment in fragments:
        if lines and side_by_side(lines[-1], fragment):
            lines[-1].runs += [Run(" "), *fragment.runs]
            if fragment.right - fragment.left > lines[-1].right - lines[-1].left:
                lines[-1].size = fragment.size  # a bullet may have another
            lines[-1].right = fragment.right
        else:
            lines.append(replace(fragment, runs=list(fragment.runs)))
    return lines


def unwrapped(lines: Sequence[Fragment], margin: float) -> list[Run]:
    """The runs of one paragraph. `margin` is how far right its lines can reach."""
    runs = list(lines[0].runs)
    in_url = False
    joined = False
    for above, below in itertools.pairwise(lines):
        *earlier, last_word = above.text.split() or [""]
        in_url = bool(_URL_START.search(last_word)) or (in_url and joined and not earlier)
        end, start = above.runs[-1], below.runs[0]
        if in_url and end.url:
            joined = end.url == start.url
        elif in_url:
            joined = _continues_url(last_word, below.text, margin - above.right < above.size)
        else:
            joined = start.superscript or _joins_without_space(last_word, below.text)
        if not joined:
            runs.append(Run(" ", url=end.url if end.url == start.url else None))
        runs += [BOUNDARY, *below.runs]
    return runs


def _joins_without_space(last_word: str, below: str) -> bool:
    hyphenated = len(last_word) > 1 and last_word.endswith(("-", "–", "—"))
    return hyphenated or bool(_UNSPACED.match(last_word[-1:]) or _UNSPACED.match(below))


def _continues_url(start: str, below: str, line_is_full: bool) -> bool:
    """Whether an unlinked URL goes on in the next line, which only its looks can tell."""
    word, _, rest = below.partition(" ")
    tail = _URL_CHARACTERS.match(word)
    if not tail or word.startswith(("(", "http:", "https:")) or start.endswith((")", ",", ";")):
        return False
    if start.endswith(("-", "_", "=", "&", "?", "%", "//", ":")):
        return True
    if _MARK_OF_A_URL.search(tail[0]):
        return line_is_full or start.endswith("/") or "/" in tail[0]
    return not rest and not word.istitle() and (line_is_full or start.endswith("/"))
