"""Read a file of records, whether it holds JSON or a table."""

import itertools
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from fact_dagster.errors import InputError
from fact_dagster.files.content import read_bytes, split_name
from fact_dagster.files.decoding import decode_lines
from fact_dagster.files.json_records import json_records
from fact_dagster.files.record import Record, field_name
from fact_dagster.files.table_records import table_records

_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_JSON_START = re.compile(r'\s*(?:\{|\[\s*(?:[{\]"]|$))')
_BEFORE_THE_DATA = re.compile(r"\s*$|```|// |# [^,;\t]*$")


def read_records(path: Path, *, expect: Collection[str]) -> Iterator[Record]:
    """The records of JSON lines, a JSON array, CSV or TSV.

    `expect` names fields that a record may have. Any of them identifies a table's header row.
    A row that stops short lacks the fields of its missing cells.
    """
    yield from records_in(read_bytes(path), path, expect=expect)


def records_in(data: bytes, path: Path, *, expect: Collection[str]) -> Iterator[Record]:
    """As `read_records`, for bytes that were already read from `path`."""
    lines = decode_lines(data, path)
    content = (entry for entry in enumerate(lines, 1) if not _BEFORE_THE_DATA.match(entry[1]))
    number, first = next(content, (0, ""))
    if not number:
        raise InputError.at(path, None, "the file holds only comments")
    is_json = split_name(path)[1] in _JSON_SUFFIXES or _JSON_START.match(first)
    read = json_records if is_json else table_records
    expected = {field_name(name) for name in expect}
    yield from read(itertools.chain([first], lines), number, expected, path)
