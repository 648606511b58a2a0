"""A file's name and bytes, with gzip undone and the size bounded."""

import gzip
import io
import os
import zlib
from pathlib import Path

from fact_dagster.errors import InputError

MAX_FILE_BYTES = 500_000_000
_GZIP_MAGIC = b"\x1f\x8b"
_CHUNK_BYTES = 1 << 20


def split_name(path: Path) -> tuple[str, str]:
    """The stem and the lower-case suffix, without `.gz`: `A.JSONL.gz` gives `A` and `.jsonl`."""
    plain = Path(path.stem) if path.suffix.lower() == ".gz" else path
    return plain.stem, plain.suffix.lower()


def read_bytes(path: Path, *, limit: int = MAX_FILE_BYTES) -> bytes:
    """At least one byte and at most `limit`, counted after unpacking."""
    try:
        with path.open("rb") as file:
            if os.fstat(file.fileno()).st_size > limit:
                raise _too_large(path, limit)
            packed = file.peek(2).startswith(_GZIP_MAGIC)
            data = _read_up_to(gzip.GzipFile(fileobj=file) if packed else file, limit, path)
    except FileNotFoundError:
        raise InputError.at(path, None, "no such file") from None
    except IsADirectoryError:
        raise InputError.at(path, None, "this is a folder, not a file") from None
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise InputError.at(path, None, "the gzip data is damaged or cut off") from None
    except OSError as error:
        raise InputError.at(path, None, f"cannot be read: {error.strerror}") from None
    if not data:
        raise InputError.at(path, None, "the file is empty")
    return data


def _read_up_to(stream: io.BufferedIOBase, limit: int, path: Path) -> bytes:
    data = io.BytesIO()
    while chunk := stream.read(_CHUNK_BYTES):
        data.write(chunk)
        if data.tell() > limit:
            raise _too_large(path, limit)
    return data.getvalue()


def _too_large(path: Path, limit: int) -> InputError:
    return InputError.at(path, None, f"holds more than the limit of {limit / 1e6:g} MB")
