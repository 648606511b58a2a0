"""Printing. Results go to standard output, and all else to standard error; both stay inert."""

import json
import re
import sys
from collections.abc import Collection, Sequence

from fact_dagster.text.safe import for_terminal, one_line

_STEERING = re.compile("[\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def show(text: str = "") -> None:
    print(for_terminal(text))


def tell(message: str) -> None:
    print(one_line(message), file=sys.stderr)


def show_json(value: object) -> None:
    is_unicode = (sys.stdout.encoding or "").lower().replace("-", "") == "utf8"
    text = json.dumps(value, indent=2, ensure_ascii=not is_unicode, default=str, allow_nan=False)
    print(_STEERING.sub(lambda match: f"\\u{ord(match[0]):04x}", text))


def show_table(
    header: Sequence[str], rows: Sequence[Sequence[object]], numeric: Collection[int] = ()
) -> None:
    """Columns as wide as their cells, so that no figure is ever cut or wrapped."""
    from rich.cells import cell_len

    lines = [[one_line(str(cell)) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in (lines[0], ["-" * width for width in widths], *lines[1:]):
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)]
        cells = (gaps[n] + cell if n in numeric else cell + gaps[n] for n, cell in enumerate(line))
        print("  ".join(cells).rstrip())
