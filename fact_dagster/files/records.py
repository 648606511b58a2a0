"""Read a file of records, whether it holds JSON, a table or a workbook."""

import itertools
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from fact_dagster.errors import InputError
from fact_dagster.files.archives import ZIP_MAGIC, read_bytes
from fact_dagster.files.cells import unix_lines
from fact_dagster.files.content import split_name, within_memory
from fact_dagster.files.decoding import decode_lines
from fact_dagster.files.json_records import json_records
from fact_dagster.files.record import Record, field_name
from fact_dagster.files.separated import is_table, rows_from_header
from fact_dagster.files.table_records import table_records
from fact_dagster.files.workbooks import is_workbook, only_table, sheets_in

_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_JSON_START = re.compile(r'\s*(?:\{|\[\s*(?:[{\]"]|$))')
_BEFORE_THE_DATA = re.compile(r"\s*$|```|// |# [^,;\t]*$")


def read_records(
    path: Path, *, expect: Collection[str], intact: Collection[str] | None = None
) -> Iterator[Record]:
    """The records of JSON lines, a JSON array, CSV, TSV or a workbook.

    `expect` names fields that a record may have. Any of them identifies a table's header row.
    A cell that a spreadsheet cut off or spoilt is refused in those columns, or in the `intact` ones
    if they are given. A row that stops short lacks the fields of its missing cells.
    """
    with within_memory(path):
        yield from records_in(read_bytes(path), path, expect=expect, intact=intact)


def records_in(
    data: bytes, path: Path, *, expect: Collection[str], intact: Collection[str] | None = None
) -> Iterator[Record]:
    """As `read_records`, for bytes that were already read from `path`."""
    expected = {field_name(name) for name in expect}
    checked = expected if intact is None else set(intact)
    if is_workbook(data, path):
        yield from only_table(sheets_in(data, path), expected, path).records(
            expected, checked, path
        )
        return
    lines = decode_lines(data, path)
    content = (entry for entry in enumerate(lines, 1) if not _BEFORE_THE_DATA.match(entry[1]))
    number, first = next(content, (0, ""))
    if not number:
        raise InputError.at(path, None, "the file holds only comments")
    rest = itertools.chain([first], lines)
    if split_name(path)[1] in _JSON_SUFFIXES or _JSON_START.match(first):
        yield from json_records(map(unix_lines, rest), number, expected, path)
    else:
        rows = rows_from_header(rest, number, expected, path)
        yield from table_records(rows, expected, checked, path)


def holds_a_table(data: bytes, path: Path, *, expect: Collection[str]) -> bool:
    """For a file whose name does not say, such as the `.txt` of Excel's Unicode Text."""
    if data.startswith((ZIP_MAGIC, b"%PDF-")):
        return False
    return is_table(decode_lines(data, path), {field_name(name) for name in expect})
