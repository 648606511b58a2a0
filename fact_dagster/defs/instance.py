"""Dagster's run history inside the home, with the home's windows as its partitions."""

import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import dagster as dg
import sqlalchemy

from fact_dagster.files.writing import whole
from fact_dagster.store.home import Home
from fact_dagster.store.windows import all_windows

_NAME = "window"
WINDOWS = dg.DynamicPartitionsDefinition(name=_NAME)


def sync_windows(home: Home, instance: dg.DagsterInstance) -> list[str]:
    """Add the windows that Dagster does not know yet, and give their names."""
    with home.reading() as db:
        names = [window.name for window in all_windows(db)]
    known = instance.get_dynamic_partitions(_NAME)
    new = [name for name in names if name not in known]
    if new:
        instance.add_dynamic_partitions(_NAME, new)
    return new


def window_sensor(home: Home) -> dg.SensorDefinition:
    @dg.sensor(
        default_status=dg.DefaultSensorStatus.RUNNING,
        minimum_interval_seconds=15,
        description="Offers each of the home's windows as a partition.",
    )
    def windows_as_partitions(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        new = sync_windows(home, context.instance)
        return dg.SkipReason(f"Added {', '.join(new)}." if new else "No new window.")

    return windows_as_partitions


_SETTINGS = """\
telemetry:
  enabled: false
nux:
  enabled: false
# The home's own lock queues runs. Dagster's queue would wait for ever on one that was killed.
run_coordinator:
  module: dagster.core.run_coordinator
  class: DefaultRunCoordinator
# Capturing the terminal would hide the progress bars. Messages go to the event log.
compute_logs:
  module: dagster.core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager
"""


def dagster_home(home: Home) -> Path:
    return home.path / "dagster"


def open_instance(home: Home) -> dg.DagsterInstance:
    folder = dagster_home(home)
    with home.lock("dagster"), home.plain_errors():
        if not folder.exists():
            # Databases that a crash cut short would not open.
            with whole(folder) as part:
                part.mkdir()
                (part / "dagster.yaml").write_text(_SETTINGS, encoding="utf-8")
                with dg.DagsterInstance.from_config(str(part)) as instance:
                    sync_windows(home, instance)
                    instance.get_runs_count()
        instance = dg.DagsterInstance.from_config(str(folder))
        sync_windows(home, instance)
    return instance


@contextmanager
def quick_history(home: Home) -> Iterator[None]:
    """Keep the history's SQLite connections open for the length of a run.

    Dagster opens and closes one for each event, and each close writes the whole log through to
    the disk. That is much of a short run.
    """
    idle: defaultdict[str, list[sqlite3.Connection]] = defaultdict(list)
    folder, is_over = f"{dagster_home(home)}{os.sep}", False

    class KeptOpen(sqlite3.Connection):
        file = ""

        def close(self) -> None:
            if is_over:
                super().close()
            else:
                self.rollback()
                idle[self.file].append(self)

    def connect(
        dialect: object, record: object, given: list[Any], options: dict[str, Any]
    ) -> object:
        if not (given and str(given[0]).startswith(folder)):
            return None  # another program's database
        with suppress(IndexError):
            return idle[given[0]].pop()
        connection = KeptOpen(*given, **dict[str, Any](options, check_same_thread=False))
        connection.file = given[0]
        connection.execute("PRAGMA synchronous = NORMAL")  # whole after any crash, in WAL mode
        return connection

    sqlalchemy.event.listen(sqlalchemy.Engine, "do_connect", connect)
    try:
        yield
    finally:
        is_over = True
        sqlalchemy.event.remove(sqlalchemy.Engine, "do_connect", connect)
        for connection in (each for own in idle.values() for each in own):
            connection.close()
