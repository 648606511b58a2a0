"""The method that each system in each window remembers."""

import json
from dataclasses import asdict
from typing import Any

from fact_dagster.method import Method
from fact_dagster.store.record_tables import METHODS
from fact_dagster.store.transaction import Transaction


def load_methods(db: Transaction, **match: object) -> dict[tuple[str, str], Method]:
    """By (window, system)."""
    rows = db.select(METHODS, (), **match)
    return {(row["window"], row["system"]): _method_of(json.loads(row["method"])) for row in rows}


def _method_of(saved: dict[str, Any]) -> Method:
    for name in ("allow_hosts", "expected_tasks"):
        saved[name] = tuple(saved[name])
    return Method(**saved)


def save_method(db: Transaction, window: str, system: str, method: Method) -> None:
    db.delete(METHODS, window=window, system=system)
    db.insert(METHODS, [{"window": window, "system": system, "method": json.dumps(asdict(method))}])
