"""When two statements are the same, and one pair for each."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import replace
from functools import cache

from fact_dagster.model import Pair, Span

_MARKUP = re.compile(
    r"</?(?:a|b|i|u|em|strong|span|code|mark|br)\b[^<>]*>|(?<=\])\(https?://[^\s()]*\)|\\(?=\W)"
)
_RAISED = re.compile("[⁰¹²³⁴-⁹⁺⁻]+")
# A number keeps its sign and inner punctuation, so -5, 5, 1.5 and 15 all differ.
_TOKEN = re.compile(
    r"(?P<number>(?:(?<![a-z\d])-)?(?:(?<![\w.])\.)?\d+(?:[.,:/*-]\d+)*)"
    r"|[^\W\d_]+|-(?=[$€£¥]\d)|(?<=[a-z])#|!(?==)|[^\w\s!-#&-*,-/:;?@\[-\]`{-}]"
)
_DASHES = str.maketrans(dict.fromkeys("−–‑‒", "-"))


def normalize_statement(statement: str) -> str:
    """The statement without markup, case, spacing and the punctuation between words."""
    text = _RAISED.sub(r"^\g<0>", _MARKUP.sub("", statement))
    text = unicodedata.normalize("NFKC", text.replace("，", " ")).casefold().translate(_DASHES)
    kept = []
    for token in _TOKEN.finditer(text):
        if token["number"]:
            kept.append(f"{token[0]} ")
        elif token[0] in "%‰-#!" or unicodedata.category(token[0][0])[0] not in "PCZ":
            kept.append(token[0])
    return "".join(kept).strip()


def drop_duplicates(pairs: Iterable[Pair]) -> tuple[Pair, ...]:
    """The first pair for each statement and URL, with the places of all its duplicates."""
    normalize = cache(normalize_statement)
    found: dict[tuple[str, str], tuple[Pair, set[Span]]] = {}
    for pair in pairs:
        key = normalize(pair.statement), pair.url
        found.setdefault(key, (pair, set()))[1].update(pair.places)
    return tuple(replace(pair, places=tuple(sorted(places))) for pair, places in found.values())
