"""The method that each system in each window remembers."""

import json
from dataclasses import asdict

from fact_dagster.method import Method
from fact_dagster.store.record_tables import METHODS
from fact_dagster.store.transaction import Transaction


def load_methods(db: Transaction, **match: object) -> dict[tuple[str, str], Method]:
    """By (window, system)."""
    return {
        (row["window"], row["system"]): Method(
            **{
                k: tuple(v) if isinstance(v, list) else v
                for k, v in json.loads(row["method"]).items()
            }
        )
        for row in db.select(METHODS, (), **match)
    }


def save_method(db: Transaction, window: str, system: str, method: Method) -> None:
    db.delete(METHODS, window=window, system=system)
    db.insert(METHODS, [{"window": window, "system": system, "method": json.dumps(asdict(method))}])
