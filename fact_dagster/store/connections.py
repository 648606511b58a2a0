"""Connections to a DuckDB file that hold it only for as long as they are used."""

import re
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb

_SECONDS_FOR_OTHER_PROGRAMS = 5.0
# No memory limit of our own: a save needs its whole row group in memory, however long the pages.
_SETTINGS: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "temp_directory": str(Path(tempfile.gettempdir(), f"fact-{uuid.uuid4().hex}")),
    "threads": 1,  # a second one makes a save no quicker, and takes 100 MB more
}
# Each close rewrites the last row group, so small ones keep the cost of a save level.
_WRITING = "ROW_GROUP_SIZE 2048"

FILE_ERRORS = (
    duckdb.IOException,
    duckdb.TransactionException,
    duckdb.FatalException,
    duckdb.SerializationException,
)

# Starting an engine costs more than attaching a file to one, so engines are used again.
_idle: list[duckdb.DuckDBPyConnection] = []


def in_memory() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(config=_SETTINGS)


@contextmanager
def attached(file: Path, read_only: bool) -> Iterator[duckdb.DuckDBPyConnection]:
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


def _attach(connection: duckdb.DuckDBPyConnection, file: Path, options: str) -> None:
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
