"""The pairs that a stage file carries."""

from dataclasses import replace

from fact_dagster.extract.locate import locate_pairs
from fact_dagster.methods import Extractor
from fact_dagster.model import Extraction, Pair, Report


class RecordedExtractor(Extractor):
    """One pair for each recorded one, as it stands: duplicates and empty URLs stay."""

    def extract(self, report: Report) -> Extraction:
        recorded = report.recorded
        if recorded is None or recorded.failure:
            return Extraction(failure=recorded.failure if recorded else "it has no recorded pairs")
        found = locate_pairs(report, [Pair(p.statement, p.url, p.url) for p in recorded.pairs])
        return replace(found, unresolved=recorded.unresolved)
