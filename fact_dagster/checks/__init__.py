"""Data-quality checks on each step, run by Great Expectations."""

from fact_dagster.checks.catalog import CHECKS
from fact_dagster.checks.running import check_step, check_window

__all__ = ["CHECKS", "check_step", "check_window"]
