"""A page's tables as sentences: a cell says nothing without its row, its column and its scale."""

import re
from collections.abc import Iterator
from itertools import groupby

_RULE = re.compile(r"[\s|:+=-]*")
_SCALE = re.compile(
    r"(?i:(?:\bin |[($€£] ?)(?:[$€£A-Z]{1,3} ?)?(thousand|million|billion)s?\b(?! ?\d))"
    r"|(?:单位[:：]? ?|[(（])(?:人民币)?([千万亿]|百万)"
)
_AMOUNT = re.compile(r"[-−$€£¥ ]*\d[\d,.]*")
_UNSCALED = re.compile(r"(?i)per[ -]|%|percent|ratio\b|margin|rate\b|year$|每|率")
_LINES_OF_A_CAPTION = 3
_LONGEST_HEADING, _MOST_COLUMNS = 80, 30


def written_out(page: str) -> str:
    """The page with each row as "row, column: value" for each cell. Lines keep their numbers."""
    lines: list[str] = []
    for is_table, run in groupby(page.split("\n"), key=lambda line: "|" in line):
        caption = " ".join(filter(None, lines[-2 * _LINES_OF_A_CAPTION :]))[-300:]
        own = list(run)
        lines += _rows(own, caption) if is_table else own
    return "\n".join(lines)


def _rows(lines: list[str], caption: str) -> Iterator[str]:
    header = _cells(lines[0])
    # Menus and titles have bars too, and a table of names and values has no header.
    is_headed = len(lines) > 1 and (len(header) > 2 or _RULE.fullmatch(lines[1]))
    if not is_headed or len(header) > _MOST_COLUMNS or max(map(len, header)) > _LONGEST_HEADING:
        yield from lines
        return
    # The rows say the rest of the header.
    yield header[0] if all(len(_cells(line)) == len(header) for line in lines[2:]) else lines[0]
    for line in lines[1:]:
        row, *values = cells = _cells(line)
        if _RULE.fullmatch(line):
            yield ""
        elif len(cells) != len(header) or not any(values) or len(row) > 2 * _LONGEST_HEADING:
            yield line
        else:
            own = zip(header[1:], values, strict=True)
            notes = f"{header[0]} {caption}"
            said = (_cell(row, column, value, notes) for column, value in own if value)
            yield "; ".join(said) + "."


def _cells(line: str) -> list[str]:
    inner = line.strip()[1:].removesuffix("|") if line.startswith("|") else line
    return [cell.strip(" *") for cell in inner.split("|")]


def _cell(row: str, column: str, value: str, notes: str) -> str:
    name = ", ".join(filter(None, (row, column)))
    scale = _SCALE.search(name) or (not _UNSCALED.search(name) and _SCALE.search(notes))
    if scale and _AMOUNT.fullmatch(value):
        value += scale[2] or f" {scale[1].lower()}"
    return f"{name[:1].upper()}{name[1:]}: {value.rstrip('.。')}"
