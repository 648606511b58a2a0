"""Data-quality checks on rows, run by Great Expectations."""
