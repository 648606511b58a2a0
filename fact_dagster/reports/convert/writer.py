"""Write paragraphs, lists and tables as a Markdown document."""

import itertools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from fact_dagster.reports.convert.inline import Run, line_of
from fact_dagster.reports.limits import check_length
from fact_dagster.text.safe import storable

_OPENS_A_BLOCK = re.compile(r"#{1,6}(?: |$)|>|[-=_ ]{3,}$")
_CITATION = re.compile(r"<sup>.{0,300}?</sup>|\[\[?[\d^][^\[\]]{0,20}\]\]?(?:\(\S{1,2000}\))?")
_LINK_TARGET = re.compile(r"\]\(<?https?://\S+")
_LINKED_LABEL = re.compile(r"\[(\[\d+\])\]\((?:<(\S+)>|([^\s()]+))\) ")
_DEEPEST_LIST = 6
_WIDEST_MERGE = 50


class Cell(NamedTuple):
    runs: Sequence[Run]
    columns: int = 1
    rows: int = 1


class Writer:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._blocks: list[str] = []
        self._length = 0
        self._indents: list[int] = []  # of the text in each open list item

    def markdown(self) -> str:
        blocks = itertools.starmap(_with_plain_labels, itertools.pairwise([*self._blocks, ""]))
        return storable("\n\n".join(blocks) + "\n")

    def heading(self, runs: Sequence[Run], level: int) -> None:
        if line := line_of(runs):
            self._indents.clear()
            self._add(f"{'#' * max(1, min(level, 6))} {line}")

    def paragraph(self, runs: Sequence[Run], *, marker: str = "", depth: int = 0) -> None:
        """`depth` counts the lists around it, and a marker such as `-` or `3.` opens an item."""
        line = line_of(runs)
        if not line:
            return
        if all(run.bold for run in runs if run.text.strip()) and not marker:
            line = f"**{line}**"  # often a heading, such as that of the sources
        elif _OPENS_A_BLOCK.match(line):
            line = f"\\{line}"
        del self._indents[max(0, min(depth, _DEEPEST_LIST) - bool(marker)) :]
        indent = self._indents[-1] if self._indents else 0
        if marker:
            self._indents.append(indent + len(marker) + 1)
        self._add(" " * indent + f"{marker} {line}".lstrip())

    def note(self, label: str, runs: Sequence[Run]) -> None:
        self._add(f"[^{label}]: {line_of(runs)}")

    def code(self, text: str) -> None:
        fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
        self._indents.clear()
        self._add(f"{fence}\n{text.strip()}\n{fence}")

    def table(self, rows: Sequence[Sequence[Cell]]) -> None:
        """The first row is the header. One row or one column is only a frame round some text."""
        if len(rows) < 2 or max(map(len, rows)) < 2:
            for cell in (cell for row in rows for cell in row):
                self.paragraph(cell.runs)
            return
        header, *body = self._grid(rows)
        width = max(map(len, [header, *body]))
        lines = [header + [""] * (width - len(header)), ["---"] * width, *body]
        self._indents.clear()
        self._add("\n".join(f"| {' | '.join(line)} |" for line in lines))

    def _grid(self, rows: Sequence[Sequence[Cell]]) -> list[list[str]]:
        """A merged cell's words fill the rows that it heads, but its citations count once."""
        grid: list[list[str]] = []
        above: dict[int, tuple[str, int]] = {}  # by column: the words, and the last row they fill
        length = filled = self._length  # before and after merged cells are repeated
        for number, row in enumerate(rows):
            line: list[str] = []
            for cell in row:
                while above.get(len(line), ("", -1))[1] >= number:
                    line.append(above[len(line)][0])
                text = line_of(cell.runs).replace("|", "\\|")
                check_length(length := length + len(text), self._path)
                merged = cell.rows > 1 or cell.columns > 1
                words = _LINK_TARGET.sub("]", _CITATION.sub("", text)).strip() if merged else ""
                for extra in range(max(1, min(cell.columns, _WIDEST_MERGE))):
                    above[len(line)] = ("" if extra else words), number + cell.rows - 1
                    line.append(text if not extra else words if number == 0 else "")
            check_length(filled := filled + sum(len(text) + 3 for text in line), self._path)
            grid.append(line)
        return grid

    def _add(self, block: str) -> None:
        self._length += len(block) + 2
        check_length(self._length, self._path)
        self._blocks.append(block)


def _with_plain_labels(block: str, following: str) -> str:
    """Linked numbers before a URL that is spelled out label a source; they cite nothing."""
    labels: list[str] = []
    urls = set()
    position = 0
    while label := _LINKED_LABEL.match(block, position):
        labels.append(label[1])
        urls.add(label[2] or label[3])
        position = label.end()
    if len(urls) != 1:
        return block
    spelled_out, rest = f"[{urls.pop()}]", block[position:]
    if spelled_out in rest.replace("\\", "") or following.replace("\\", "").startswith(spelled_out):
        return " ".join([*labels, rest])
    return block
