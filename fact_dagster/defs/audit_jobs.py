"""The audit's jobs: drawing a sample, importing a sheet, and scoring a window's labels."""

from collections.abc import Sequence
from pathlib import Path

import dagster as dg

from fact_dagster.audit.raters import Part
from fact_dagster.defs.partitions import sync_windows
from fact_dagster.defs.resources import QUIET, Caller, LoggingObserver, as_failure, resources
from fact_dagster.pipeline.audit_sampling import Sampling, sample
from fact_dagster.pipeline.audit_sheets import import_sheet
from fact_dagster.store.home import Home

SAMPLE_JOB = "sample_for_audit"
IMPORT_JOB = "import_human_labels"
AUDIT_JOB = "audit_window"


def sample_job(home: Home, caller: Caller) -> dg.JobDefinition:
    @dg.op(
        config_schema={
            "size": dg.Field(int, default_value=100, description="Items for each system."),
            "seed": dg.Field(int, default_value=0),
            "out": _optional(str, "The CSV sheet to write, by its full path."),
            "window": _optional(str, "Only this window."),
            "system": _optional(str, "Only this system."),
            "judge": _optional(str, "The judge; by default the one named last."),
            "rater": _optional(str, "Leave off the sheet what this rater has labelled."),
            "part": _optional(str, "Only one rater's items on the sheet, such as 1/2."),
            "overlap": _optional(int, "The percentage of items that every part has."),
            "semicolons": dg.Field(bool, default_value=False),
        }
    )
    def draw_sample(context: dg.OpExecutionContext) -> None:
        config = dict(context.op_config)
        out = config.pop("out", None)
        with as_failure():
            part = Part.read(config.pop("part", None), config.pop("overlap", None))
            wanted = Sampling(**config, part=part, out=_path(out) if out else None)
            sample(home, wanted, LoggingObserver(context.log, caller.observer).say)

    @dg.job(name=SAMPLE_JOB, description="Draw a blind sample for people to label, or extend it.")
    def job() -> None:
        draw_sample()

    return job


def import_job(
    home: Home, caller: Caller, assets: Sequence[dg.AssetsDefinition]
) -> dg.JobDefinition:
    @dg.op(
        config_schema={
            "file": dg.Field(str, description="The filled sheet, by its full path."),
            "rater": dg.Field(str, description="Who filled it in."),
            "settle": dg.Field(bool, default_value=False),
        }
    )
    def import_labels(context: dg.OpExecutionContext) -> None:
        config = context.op_config
        say = LoggingObserver(context.log, caller.observer).say
        with as_failure():
            file = _path(config["file"])
            windows = import_sheet(home, file, config["rater"], config["settle"], say)
        sync_windows(home, context.instance)
        for window in windows:
            dg.materialize(
                assets,
                partition_key=window,
                instance=context.instance,
                resources=resources(home, caller),
                run_config=QUIET,
            )

    @dg.job(name=IMPORT_JOB, description="Read a filled sheet, and update the audited scores.")
    def job() -> None:
        import_labels()

    return job


def _optional(kind: type, about: str) -> dg.Field:
    return dg.Field(kind, is_required=False, description=about)


def _path(written: str) -> Path:
    return Path(written).expanduser().absolute()
