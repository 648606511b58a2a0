"""Windows as dynamic partitions. The home is the source; Dagster's instance mirrors it."""

import dagster as dg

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
