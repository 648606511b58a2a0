"""Files that are one report each."""

from pathlib import Path

from fact_dagster.files import decode, read_bytes, split_name
from fact_dagster.model import Report
from fact_dagster.reports.limits import MAX_DOCUMENT_BYTES, check_length
from fact_dagster.text.language import detect_language

DOCUMENT_SUFFIXES = (".md", ".markdown", ".txt")


def read_document(path: Path) -> Report:
    text = decode(read_bytes(path, limit=MAX_DOCUMENT_BYTES), path)
    check_length(len(text), path)
    return Report(split_name(path)[0], text, detect_language(text), file=str(path))
