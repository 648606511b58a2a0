"""The tables of the human audit."""

from fact_dagster.store.schema import Table

AUDIT_TABLES: tuple[Table, ...] = ()
