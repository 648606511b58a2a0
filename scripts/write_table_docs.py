"""Write docs/tables.md from the table declarations and the checks."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from fact_dagster.checks.audit import AUDIT_CHECKS
from fact_dagster.checks.catalog import CHECKS
from fact_dagster.checks.check import Check
from fact_dagster.store import record_tables
from fact_dagster.store.migrations import TABLES
from fact_dagster.store.schema import Column, Table

PAGE = Path(__file__).parents[1] / "docs" / "tables.md"
PRIVATE = (
    record_tables.SUPPLIED_PAGES,
    record_tables.KNOWN_VERDICTS,
    record_tables.METHODS,
    record_tables.STEPS,
)

OPENING = """\
# Tables

<!-- Written by scripts/write_table_docs.py -->

The home's `fact.duckdb` holds these tables, and the [`lineage` view](scores.md#the-lineage-view)
that joins them. Open it read-only, and close it before a run. A `?` marks a nullable column.

```sql
SELECT system, judge, c_acc, valid_rate FROM system_scores WHERE NOT stale AND NOT incomplete
```

{private} and `migrations` are private bookkeeping.
"""


def page() -> str:
    checks = {step.name: own for step, own in CHECKS.items()}
    checks |= {table.name: own for table, own in AUDIT_CHECKS.items()}
    lines = [OPENING.format(private=", ".join(f"`{table.name}`" for table in PRIVATE))]
    for table in TABLES:
        if table not in PRIVATE:
            lines += _section(table, checks.get(table.name, ()))
    return "\n".join(lines)


def _section(table: Table, checks: Sequence[Check]) -> Iterator[str]:
    yield f"## `{table.name}`\n"
    yield f"{table.description} Key: {', '.join(f'`{name}`' for name in table.key)}.\n"
    yield "| Column | Type | Meaning |\n|---|---|---|"
    yield from map(_column_row, table.columns)
    if checks:
        yield "\n| Check | On failure | Expects |\n|---|---|---|"
    for check in checks:
        effect = "blocks" if check.blocking else "warns"
        yield f"| `{check.name}` | {effect} | {check.description} |"
    yield ""


def _column_row(column: Column) -> str:
    values = ", ".join(f"`{value}`" for value in column.allowed)
    meaning = f"{column.description}: {values}" if values else column.description
    return f"| `{column.name}` | {column.type}{'?' * column.nullable} | {meaning} |"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
