"""Data-quality checks on each step, run by Great Expectations."""
