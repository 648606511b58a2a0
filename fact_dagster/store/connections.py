"""Connections to a DuckDB file that hold it only for as long as they are used."""

import re
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb

Connection = duckdb.DuckDBPyConnection

_SECONDS_FOR_OTHER_PROGRAMS = 5.0
_USUAL_BYTES = 600_000_000
_SETTINGS: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "memory_limit": f"{_USUAL_BYTES}B",
    "temp_directory": str(Path(tempfile.gettempdir(), f"fact-{uuid.uuid4().hex}")),
    "threads": 2,
}
# Each close rewrites the last row group, so small ones keep the cost of a save level.
_ROWS_A_GROUP = 2048
_WRITING = f"ROW_GROUP_SIZE {_ROWS_A_GROUP}"
_BYTES_A_CHAR = 6  # three in UTF-8, held twice

FILE_ERRORS = (
    duckdb.IOException,
    duckdb.TransactionException,
    duckdb.FatalException,
    duckdb.SerializationException,
)

# Starting an engine costs more than attaching a file to one, so engines are used again.
_idle: list[Connection] = []


def in_memory() -> Connection:
    return duckdb.connect(config=_SETTINGS)


@contextmanager
def attached(file: Path, read_only: bool) -> Iterator[Connection]:
    try:
        connection = _idle.pop()
    except IndexError:
        connection = in_memory()
    try:
        _attach(connection, file, "READ_ONLY" if read_only else _WRITING)
        yield connection
    except BaseException:
        connection.close()  # which rolls back
        raise
    # What was committed is in the log even if a full disk fails the checkpoint here.
    with suppress(*FILE_ERRORS):
        connection.execute("USE memory; DETACH fact")
        _idle.append(connection)
        return
    connection.close()


def make_room_to_commit(connection: Connection) -> None:
    """A checkpoint holds the last row group of pages in memory, however long they are."""
    [(chars,)] = connection.execute(
        "SELECT coalesce(sum(chars), 0) FROM "
        f"(SELECT chars FROM page_texts ORDER BY position DESC LIMIT {_ROWS_A_GROUP})"
    ).fetchall()
    if (needed := chars * _BYTES_A_CHAR) > _USUAL_BYTES:
        connection.execute(f"SET memory_limit = '{needed}B'")


@contextmanager
def interruptible() -> Iterator[None]:
    """DuckDB turns a Ctrl-C that arrives during a query into a RuntimeError."""
    try:
        yield
    except RuntimeError as error:
        if str(error) == "Query interrupted":
            raise KeyboardInterrupt from None
        raise


def is_held(error: Exception) -> bool:
    return bool(re.search("Could not set lock|file handle conflict|another process", str(error)))


def _attach(connection: Connection, file: Path, options: str) -> None:
    literal = str(file).replace("'", "''")  # ATTACH takes no parameter
    deadline = time.monotonic() + _SECONDS_FOR_OTHER_PROGRAMS
    while True:
        try:
            connection.execute(f"ATTACH '{literal}' AS fact (TYPE duckdb, {options}); USE fact")
            return
        except duckdb.Error as error:
            if not is_held(error):
                raise
            if time.monotonic() > deadline:
                raise duckdb.IOException(str(error)) from error
            time.sleep(0.1)
