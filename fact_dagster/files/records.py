"""Read a file of records, whether it holds JSON or a table."""

import itertools
from collections.abc import Collection, Iterator
from pathlib import Path

from fact_dagster.files.content import read_bytes, split_name
from fact_dagster.files.decoding import decode_lines
from fact_dagster.files.json_records import json_records
from fact_dagster.files.record import Record, field_name
from fact_dagster.files.table_records import table_records

_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")


def read_records(path: Path, *, expect: Collection[str]) -> Iterator[Record]:
    """The records of JSON lines, a JSON array, CSV or TSV.

    `expect` names fields that a record may have. Any of them identifies a table's header row.
    A row that stops short lacks the fields of its missing cells.
    """
    expected = {field_name(name) for name in expect}
    lines = decode_lines(read_bytes(path), path)
    numbered = itertools.dropwhile(lambda entry: not entry[1].strip(), enumerate(lines, 1))
    number, first = next(numbered)
    is_json = split_name(path)[1] in _JSON_SUFFIXES or first.lstrip().startswith(("{", "["))
    read = json_records if is_json else table_records
    yield from read(itertools.chain([first], lines), number, expected, path)
