"""Write each table row on one line, with " | " between cells that stay in their columns."""

import re

from fact_dagster.fetch.markup import TAG

_TABLE_TAG = re.compile(r"<(/?(?:t[dhr]|table))( [^<>]*)?>")
_SPAN = re.compile(r' (col|row)span="(\d{1,3})"')
_LONG_CELL = 600  # a longer cell lays out a page, and keeps its paragraphs
_WIDEST_SPAN = 20
_LONGEST_LABEL = 100
_MOST_REPEATS = 20_000


def join_rows(html: str) -> str:
    """Takes normalized HTML whose block tags have become line breaks."""
    pieces = iter(_TABLE_TAG.split(html))
    parts = [next(pieces)]
    column = repeats = 0
    # A cell that spans rows is repeated in each, since a row is read without its neighbours.
    spanning: dict[int, tuple[str, int]] = {}
    for tag, attributes, text in zip(pieces, pieces, pieces, strict=True):
        if tag in ("td", "th"):
            while column in spanning and repeats < _MOST_REPEATS:
                label, rows = spanning.pop(column)
                if rows > 1:
                    spanning[column] = label, rows - 1
                parts.append(f" | {label}" if column else label)
                column += 1
                repeats += 1
            words = TAG.sub("", text)
            if len(words) < _LONG_CELL:
                text = text.replace("\n", " ")
            spans = {kind: int(size) for kind, size in _SPAN.findall(attributes or "")}
            width = max(1, min(spans.get("col", 1), _WIDEST_SPAN))
            if spans.get("row", 1) > 1:
                label = " ".join(words.split()) if len(words) <= _LONGEST_LABEL else ""
                for offset in range(width):
                    spanning[column + offset] = "" if offset else label, spans["row"] - 1
            parts.append((" | " if column else "") + text + " | " * (width - 1))
            column += width
        elif tag in ("/td", "/th"):
            parts.append(text)
        else:
            parts.append("\n" + text)
            if tag == "/tr":  # spans to the right of the row's last cell use up a row too
                beyond = [place for place in spanning if place >= column][:_WIDEST_SPAN]
                for place in beyond:
                    label, rows = spanning.pop(place)
                    if rows > 1:
                        spanning[place] = label, rows - 1
            column = 0
            if tag.endswith("table") or len(spanning) > 10 * _WIDEST_SPAN:
                spanning = {}
    return "".join(parts)
