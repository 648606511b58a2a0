"""Run many items of work at once, across all of a run's reports and systems."""

import queue
import threading
import time
from collections.abc import Callable, Iterable
from typing import TypeVar

from fact_dagster.net.network import Stopped

Item = TypeVar("Item")

_SECONDS_AFTER_INTERRUPT = 1.0


def run_all(
    work: Callable[[Item], None],
    items: Iterable[Item],
    in_flight: int,
    stop: threading.Event,
    on_done: Callable[[], None],
) -> None:
    """`work` saves its own result. The first error stops new work, and is raised once the calls
    in flight, which may be paid for, have ended.

    Items are drawn only as threads come free, so they need not all fit in memory. The threads are
    daemons, unlike a ThreadPoolExecutor's, so that Ctrl-C does not wait for a stalled server.
    """
    source = iter(items)
    drawing = threading.Lock()
    events: queue.SimpleQueue[BaseException | bool] = queue.SimpleQueue()

    def serve() -> None:
        try:
            while not stop.is_set():
                with drawing:
                    item = next(source, None)
                if item is None:
                    break
                work(item)
                events.put(True)
        except BaseException as error:
            stop.set()
            events.put(error)
        finally:
            events.put(False)

    threads = [threading.Thread(target=serve, daemon=True) for _ in range(in_flight)]
    errors: list[BaseException] = []
    try:
        for thread in threads:
            thread.start()
        working = len(threads)
        while working:
            event = events.get()
            if isinstance(event, BaseException):
                errors.append(event)
            elif event:
                on_done()
            else:
                working -= 1
    except BaseException:
        stop.set()
        deadline = time.monotonic() + _SECONDS_AFTER_INTERRUPT
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join(max(0, deadline - time.monotonic()))
        raise
    if errors:
        raise min(errors, key=lambda error: isinstance(error, Stopped))
