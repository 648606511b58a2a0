"""A run's messages and progress bars, on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from fact_dagster.cli.terminal import tell
from fact_dagster.pipeline.observer import Observer
from fact_dagster.text.safe import one_line


class TerminalObserver(Observer):
    def __init__(self) -> None:
        self._said: set[str] = set()

    def say(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            tell(message)

    @contextmanager
    def track(self, label: str, total: int) -> Iterator[Callable[[], None]]:
        if not sys.stderr.isatty():
            tell(f"{label}: {total:,}")
            yield lambda: None
            return
        from rich import progress
        from rich.console import Console

        with progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeRemainingColumn(elapsed_when_finished=True),
            console=Console(stderr=True),
            redirect_stdout=False,
        ) as bars:
            task = bars.add_task(one_line(label), total=total)
            yield lambda: bars.advance(task)
