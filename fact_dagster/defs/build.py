"""The one builder of the definitions that the UI, the command line and Python all run."""

import dagster as dg

from fact_dagster.defs.assets import html_report, step_asset
from fact_dagster.defs.audit import AUDIT_JOB, audit_assets, import_job, sample_job
from fact_dagster.defs.download import download_job
from fact_dagster.defs.instance import window_sensor
from fact_dagster.defs.resources import Caller, resources
from fact_dagster.steps.commit import ALL_STEPS
from fact_dagster.store.home import Home

PIPELINE_JOB = "measure_window"


def build_definitions(home: Home, caller: Caller | None = None) -> dg.Definitions:
    caller = caller or Caller()
    measuring = [*map(step_asset, ALL_STEPS), html_report]
    auditing = audit_assets(home)
    return dg.Definitions(
        assets=[*measuring, *auditing],
        jobs=[
            dg.define_asset_job(
                PIPELINE_JOB,
                selection=measuring,
                description="Add reports to a window, or bring its scores up to date.",
            ),
            download_job(home, caller, measuring),
            sample_job(home, caller),
            import_job(home, caller, auditing),
            dg.define_asset_job(
                AUDIT_JOB,
                selection=auditing,
                description="Check a window's human labels, and update its audited scores.",
            ),
        ],
        sensors=[window_sensor(home)],
        resources=resources(home, caller),
        # A process for each asset would spend most of a run on imports.
        executor=dg.in_process_executor,
    )
