"""Run jobs in this process, into the home's run history."""

import sqlite3
from collections.abc import Mapping
from typing import Any

import dagster as dg

from fact_dagster.defs.build import PIPELINE_JOB, build_definitions
from fact_dagster.defs.download import DOWNLOAD_JOB
from fact_dagster.defs.instance import open_instance, quick_history
from fact_dagster.defs.resources import QUIET, Caller, options_config
from fact_dagster.errors import FactError
from fact_dagster.net.limits import Budget
from fact_dagster.options import Options
from fact_dagster.running.intake import Intake
from fact_dagster.store.home import Home
from fact_dagster.store.tables import CHECK_FAILURES
from fact_dagster.work import Observer


def launch_job(
    home: Home,
    name: str,
    config: Mapping[str, Any] | None = None,
    window: str | None = None,
    caller: Caller | None = None,
) -> dg.ExecuteInProcessResult:
    """Raises the FactError that stopped the job, if one did."""
    job = build_definitions(home, caller).resolve_job_def(name)
    try:
        with quick_history(home), open_instance(home) as instance:
            return job.execute_in_process(
                {**QUIET, **(config or {})}, instance=instance, partition_key=window
            )
    except dg.DagsterExecutionInterruptedError:
        raise KeyboardInterrupt from None
    except Exception as error:
        cause: BaseException | None = error
        while cause:
            if isinstance(cause, FactError):
                raise cause from None
            if isinstance(cause, sqlite3.OperationalError):
                raise home.explain(cause) from error
            cause = cause.__cause__
        with home.reading() as db:
            blocked = db.select(CHECK_FAILURES, (), window=window, blocking=True) if window else []
        if blocked and isinstance(error, dg.DagsterError):
            name, examples = blocked[0]["check_name"], blocked[0]["examples"]
            raise FactError(f"The blocking check {name} failed: {examples[0]}") from error
        raise


def measure_windows(
    home: Home, options: Options, shares: Mapping[str, Intake], observer: Observer
) -> None:
    """One run for each window, on one token budget."""
    budget = Budget(options.max_tokens)
    for window, intake in shares.items():
        config = options_config(options)
        if len(shares) > 1 and intake.reports:
            config["files"] = intake.files
        launch_job(
            home,
            PIPELINE_JOB,
            {"resources": {"options": {"config": config}}},
            window,
            Caller(observer, intake, budget, options),
        )


def download_benchmark(home: Home, options: Options, observer: Observer) -> bool:
    """Gives whether every file could be had."""
    config = {"offline": options.offline, "allow_host": list(options.allow_host)}
    result = launch_job(
        home, DOWNLOAD_JOB, {"ops": {"get_release": {"config": config}}}, caller=Caller(observer)
    )
    return bool(result.output_for_node("get_release"))
