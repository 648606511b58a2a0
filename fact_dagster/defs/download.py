"""The job that gets the benchmark's public files into their windows."""

from collections.abc import Sequence
from dataclasses import replace

import dagster as dg

from fact_dagster.defs.instance import sync_windows
from fact_dagster.defs.resources import (
    QUIET,
    Caller,
    LoggingObserver,
    as_failure,
    options_config,
    resources,
)
from fact_dagster.options import Options
from fact_dagster.steps.reports import REPORTS
from fact_dagster.store.home import Home

DOWNLOAD_JOB = "download_benchmark"


def download_job(
    home: Home, caller: Caller, steps: Sequence[dg.AssetsDefinition]
) -> dg.JobDefinition:
    @dg.op(
        config_schema={
            "offline": dg.Field(bool, default_value=False),
            "allow_host": dg.Field([str], default_value=[]),
        }
    )
    def get_release(context: dg.OpExecutionContext) -> bool:
        """Gives whether every file could be had."""
        from fact_dagster.running.download import download  # loads the HTTP client

        config = context.op_config
        access = Options(offline=config["offline"], allow_host=tuple(config["allow_host"]))
        with as_failure():
            found = download(home, access, LoggingObserver(context.log, caller.observer))
        sync_windows(home, context.instance)
        for addition in found.additions:
            options = replace(addition.options, offline=access.offline)
            dg.materialize(
                steps,
                # The benchmark's verdicts are scored at once. The others wait for the user.
                selection=None if addition.has_verdicts else [REPORTS.name],
                partition_key=addition.window,
                instance=context.instance,
                resources=resources(home, caller),
                run_config={**QUIET, "resources": {"options": {"config": options_config(options)}}},
            )
        return found.is_whole

    @dg.job(
        name=DOWNLOAD_JOB,
        description="Get the benchmark's tasks, reports and verdicts.",
    )
    def job() -> None:
        get_release()

    return job
