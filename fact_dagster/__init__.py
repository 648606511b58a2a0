"""Check whether the citations in AI research reports hold.

The names in `__all__` are the public API. Every module of the package is private.
"""

from fact_dagster.api import check, explain, extract_pairs, run, scores
from fact_dagster.errors import FactError, InputError

__all__ = ["FactError", "InputError", "check", "explain", "extract_pairs", "run", "scores"]
