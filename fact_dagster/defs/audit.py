"""The audit's two assets, and its jobs: drawing a sample, importing a sheet, scoring the labels."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import dagster as dg
import pandas as pd

from fact_dagster.audit.raters import Part
from fact_dagster.audit.sampling import Sampling, sample
from fact_dagster.audit.sheets import import_sheet
from fact_dagster.audit.steps import AUDIT_CHECKS, Checked, check_labels, score_audits
from fact_dagster.audit.tables import AUDITED_SCORES, HUMAN_LABELS
from fact_dagster.defs.assets import check_result, check_spec
from fact_dagster.defs.declared import definition_metadata, frame_of, frame_type, preview
from fact_dagster.defs.instance import WINDOWS, sync_windows
from fact_dagster.defs.resources import QUIET, Caller, LoggingObserver, as_failure, resources
from fact_dagster.reference import Window
from fact_dagster.steps.labels import LABELS
from fact_dagster.store.home import Home
from fact_dagster.store.schema import Table
from fact_dagster.store.windows import find_window

_LABELS_SHOWN = ("system", "item_id", "rater", "label", "note")
_SCORES_SHOWN = (
    *("system", "judge", "labelled", "human_rate", "human_rate_low", "human_rate_high"),
    *("judge_valid_rate", "corrected_c_acc", "judge_c_acc"),
)


def audit_assets(home: Home) -> list[dg.AssetsDefinition]:
    return [
        _asset(home, HUMAN_LABELS, LABELS.name, check_labels, _LABELS_SHOWN),
        _asset(home, AUDITED_SCORES, HUMAN_LABELS.name, score_audits, _SCORES_SHOWN),
    ]


def _asset(
    home: Home,
    table: Table,
    upstream: str,
    work: Callable[[Home, Window, str], Checked],
    shown: tuple[str, ...],
) -> dg.AssetsDefinition:
    @dg.asset(
        name=table.name,
        description=table.description,
        deps=[upstream],
        partitions_def=WINDOWS,
        group_name="fact",
        kinds={"duckdb"},
        dagster_type=frame_type(table),
        metadata=definition_metadata(table),
        check_specs=[check_spec(table.name, check) for check in AUDIT_CHECKS[table]],
    )
    def asset(
        context: dg.AssetExecutionContext,
    ) -> Iterator[dg.Output[pd.DataFrame] | dg.AssetCheckResult]:
        with as_failure():
            with home.reading() as db:
                window = find_window(db, context.partition_key)
            rows, failures = work(home, window, context.run.run_id)
        if any(failure["blocking"] for failure in failures):
            rows = []  # the frame's type would stop the asset before the checks speak
        metadata: dict[str, Any] = {
            "dagster/row_count": len(rows),
            "systems": len({row["system"] for row in rows}),
            "preview": preview(rows, shown),
        }
        yield dg.Output(frame_of(table, rows), metadata=metadata)
        for check in AUDIT_CHECKS[table]:
            yield check_result(check, [f for f in failures if f["check_name"] == check.name])

    return asset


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
