"""Read reports, task lists and page texts from the files that users have."""

from fact_dagster.reports.companions import read_pages, read_tasks
from fact_dagster.reports.sets import ReportSet, read_reports

__all__ = ["ReportSet", "read_pages", "read_reports", "read_tasks"]
