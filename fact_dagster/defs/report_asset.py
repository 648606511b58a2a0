"""The asset `html_report`."""

import dagster as dg

from fact_dagster.defs.partitions import WINDOWS
from fact_dagster.defs.resources import as_failure
from fact_dagster.html_report.address import report_url
from fact_dagster.html_report.kept import keep_page
from fact_dagster.store.steps import SCORE


@dg.asset(
    description="One self-contained page for the systems that the run covers, from their scores "
    "down to each sentence's evidence. `fact report` writes one for any choice of systems.",
    deps=[SCORE.name],
    partitions_def=WINDOWS,
    group_name="fact",
    kinds={"html"},
    required_resource_keys={"options"},
)
def html_report(context: dg.AssetExecutionContext) -> dg.MaterializeResult[None]:
    with as_failure():
        run = context.resources.options.open(context)
        if not run.methods:
            return dg.MaterializeResult(metadata={"systems": 0})
        page = keep_page(run.home, run.window.name, run.methods)
        return dg.MaterializeResult(
            metadata={
                "systems": len(run.methods),
                "file": dg.MetadataValue.path(page.file),
                "bytes": page.file.stat().st_size,
                "written in this run": page.was_written,
                "whole window": dg.MetadataValue.url(report_url(run.home, run.window.name)),
            }
        )
