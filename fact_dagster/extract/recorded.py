"""The pairs that a release stage file carries."""

from fact_dagster.extract.locate import locate_pairs
from fact_dagster.model import Estimate, Extraction, Pair, Report


class RecordedExtractor:
    """One pair for each recorded one, as it stands: duplicates and empty URLs stay."""

    def extract(self, report: Report) -> Extraction:
        recorded = report.recorded.pairs if report.recorded else ()
        return locate_pairs(report, [Pair(p.statement, p.url, p.url) for p in recorded])

    def estimate(self, report: Report) -> Estimate:
        return Estimate()
