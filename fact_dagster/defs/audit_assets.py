"""The audit's two assets, each with its checks."""

from collections.abc import Callable, Iterator
from typing import Any

import dagster as dg
import pandas as pd

from fact_dagster.checks.audit import AUDIT_CHECKS
from fact_dagster.defs.declared import definition_metadata, frame_type, preview
from fact_dagster.defs.partitions import WINDOWS
from fact_dagster.defs.resources import as_failure
from fact_dagster.defs.step_assets import check_result, check_spec
from fact_dagster.pipeline.audit_results import Checked, check_labels, score_audits
from fact_dagster.reference import Window
from fact_dagster.store.audit_tables import AUDITED_SCORES, HUMAN_LABELS
from fact_dagster.store.home import Home
from fact_dagster.store.schema import Table
from fact_dagster.store.steps import JUDGE
from fact_dagster.store.windows import find_window

_LABELS_SHOWN = ("system", "item_id", "rater", "label", "note")
_SCORES_SHOWN = (
    *("system", "judge", "labelled", "human_rate", "human_rate_low", "human_rate_high"),
    *("judge_valid_rate", "corrected_c_acc", "judge_c_acc"),
)


def audit_assets(home: Home) -> list[dg.AssetsDefinition]:
    return [
        _asset(home, HUMAN_LABELS, JUDGE.name, check_labels, _LABELS_SHOWN),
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
            frame, failures = work(home, window, context.run.run_id)
        if any(failure["blocking"] for failure in failures):
            frame = frame.head(0)  # the frame's type would stop the asset before the checks speak
        metadata: dict[str, Any] = {
            "dagster/row_count": len(frame),
            "systems": frame["system"].nunique(),
            "preview": preview(frame.round(3), shown),
        }
        yield dg.Output(frame, metadata=metadata)
        for check in AUDIT_CHECKS[table]:
            yield check_result(check, [f for f in failures if f["check_name"] == check.name])

    return asset
