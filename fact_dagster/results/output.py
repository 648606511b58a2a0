"""Write a file for the user whole, or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fact_dagster.errors import FactError, InputError


@contextmanager
def replacing(file: Path) -> Iterator[Path]:
    """Yields a path to write; it takes the place of `file` once the block has ended well."""
    part = file.absolute().with_name(f".{file.name}.part")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        yield part
        part.replace(file)
    except (FileExistsError, NotADirectoryError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"{file}: cannot be written ({error.strerror})") from error
    except OSError as error:
        raise FactError(f"{file}: cannot be written ({error.strerror})") from error
    finally:
        with suppress(OSError):
            part.unlink()
