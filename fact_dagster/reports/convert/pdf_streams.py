"""A limit on what a PDF unpacks to, since PDFium has none."""

import re
import zlib
from pathlib import Path

from fact_dagster.errors import InputError
from fact_dagster.reports.limits import MAX_DOCUMENT_BYTES

_STREAM = re.compile(rb">>\s{0,8}stream\r?\n")
_IMAGE = re.compile(rb"/Subtype\s?/Image")
_LONGEST_DICTIONARY = 1_000
_CHUNK = 4_096  # which unpacks to at most about 4 MB


def check_unpacked_size(data: bytes, path: Path) -> None:
    """Count the deflated streams, except pictures, which reading text never unpacks."""
    size = at = 0
    while stream := _STREAM.search(data, at):
        head = data[max(at, stream.start() - _LONGEST_DICTIONARY) : stream.start()]
        at = stream.end()
        if _IMAGE.search(head.rpartition(b"obj")[2]):
            continue
        inflater = zlib.decompressobj()
        while at < len(data) and not inflater.eof:
            chunk = data[at : at + _CHUNK]
            try:
                size += len(inflater.decompress(chunk))
            except zlib.error:
                break
            at += len(chunk) - len(inflater.unused_data)
            if size > MAX_DOCUMENT_BYTES:
                cause = (
                    f"the PDF unpacks to more than the limit of {MAX_DOCUMENT_BYTES // 10**6} MB"
                )
                raise InputError.at(path, None, cause)
