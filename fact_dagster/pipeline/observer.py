"""How a run tells a face what it is doing."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Observer:
    """Says nothing; each face overrides what it can show."""

    def say(self, message: str) -> None:
        """Something that the user should know."""

    @contextmanager
    def track(self, label: str, total: int) -> Iterator[Callable[[], None]]:
        """Yields a function to call after each of `total` items."""
        yield lambda: None
