"""Dagster's run history, kept inside the home."""

import shutil
from pathlib import Path

import dagster as dg

from fact_dagster.defs.partitions import sync_windows
from fact_dagster.store.home import Home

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
            # Made under another name, since databases that a crash cut short would not open.
            part = folder.with_suffix(".part")
            shutil.rmtree(part, ignore_errors=True)
            part.mkdir()
            (part / "dagster.yaml").write_text(_SETTINGS, encoding="utf-8")
            with dg.DagsterInstance.from_config(str(part)) as instance:
                sync_windows(home, instance)
                instance.get_runs_count()
            part.rename(folder)
        instance = dg.DagsterInstance.from_config(str(folder))
        sync_windows(home, instance)
    return instance
