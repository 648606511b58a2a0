"""The five steps as assets, each with its checks."""

from collections.abc import Iterator
from typing import Any

import dagster as dg
import pandas as pd

from fact_dagster.checks.catalog import CHECKS
from fact_dagster.checks.check import Check
from fact_dagster.checks.running import stored_frame
from fact_dagster.defs.declared import definition_metadata, frame_type
from fact_dagster.defs.partitions import WINDOWS
from fact_dagster.defs.resources import as_failure
from fact_dagster.defs.summaries import SUMMARIES
from fact_dagster.pipeline.materialize import materialize
from fact_dagster.store.record_tables import CHECK_FAILURES
from fact_dagster.store.schema import Row
from fact_dagster.store.steps import Step
from fact_dagster.text.safe import for_markdown


def step_asset(step: Step) -> dg.AssetsDefinition:
    table = step.tables[0]

    @dg.asset(
        name=step.name,
        description=table.description,
        deps=[step.before.name] if step.before else [],
        partitions_def=WINDOWS,
        group_name="fact",
        kinds={"duckdb"},
        dagster_type=frame_type(table),
        metadata=definition_metadata(table),
        check_specs=[check_spec(step.name, check) for check in CHECKS[step]],
        required_resource_keys={"options"},
    )
    def asset(
        context: dg.AssetExecutionContext,
    ) -> Iterator[dg.Output[pd.DataFrame] | dg.AssetCheckResult]:
        with as_failure():
            run = context.resources.options.open(context)
            results = materialize(run, step)
            frame = stored_frame(run.home, table, window=run.window.name)
            with run.home.reading() as db:
                failures = db.select(CHECK_FAILURES, (), window=run.window.name, step=step.name)
            # Broken rows stay out of the typed frame, so that the checks get to name them.
            frame = frame[~frame["system"].isin([f["system"] for f in failures if f["blocking"]])]
            metadata = SUMMARIES[step](run, frame)
        updated = len({result.system for result in results})
        yield dg.Output(
            frame,
            metadata={"dagster/row_count": len(frame), "systems updated": updated, **metadata},
        )
        for check in CHECKS[step]:
            yield check_result(check, [f for f in failures if f["check_name"] == check.name])

    return asset


def check_spec(asset: str, check: Check) -> dg.AssetCheckSpec:
    return dg.AssetCheckSpec(
        check.name,
        asset=asset,
        description=check.description,
        blocking=check.blocking,
        partitions_def=WINDOWS,
    )


def check_result(check: Check, failures: list[Row]) -> dg.AssetCheckResult:
    """From the check's rows of `check_failures`."""
    examples = [example for failure in failures for example in failure["examples"]]
    metadata: dict[str, Any] = {
        "failing rows": dg.MetadataValue.int(sum(failure["failures"] for failure in failures))
    }
    if examples:
        lines = "\n".join(f"- {for_markdown(example)}" for example in examples)
        metadata["examples"] = dg.MetadataValue.md(lines)
    return dg.AssetCheckResult(
        check_name=check.name,
        passed=not failures,
        severity=dg.AssetCheckSeverity.ERROR if check.blocking else dg.AssetCheckSeverity.WARN,
        description=for_markdown(examples[0]) if examples else None,
        metadata=metadata,
    )
