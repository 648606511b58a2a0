"""A score's lineage as CSV or Parquet tables."""

import csv
import json
import shutil
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from fact_dagster.files.writing import replacing
from fact_dagster.results.lineage import ONE_SCORE, read_lineage
from fact_dagster.score.rates import COUNTS
from fact_dagster.score.score import Score
from fact_dagster.steps.scores import SYSTEM_SCORES
from fact_dagster.store.schema import Column, Row, Table
from fact_dagster.store.transaction import Transaction
from fact_dagster.text.safe import for_spreadsheet
from fact_dagster.text.url_secrets import masked_values

_TASK_TYPES = {
    **dict.fromkeys((*SYSTEM_SCORES.key, "task_id", "prompt", "topic", "language"), "VARCHAR"),
    **dict.fromkeys((*COUNTS[:2], "partial", *COUNTS[2:]), "BIGINT"),
    "accuracy": "DOUBLE",
    "waiting": "BOOLEAN",
    "cost": "DOUBLE",
    "collected": "DATE",
    "file": "VARCHAR",
    "file_line": "BIGINT",
    "notes": "VARCHAR[]",
    "failure": "VARCHAR",
    "contradicted": "BIGINT",
    "accuracy_strict": "DOUBLE",
}
_SCORE_TYPES = {c.name: c.type for c in SYSTEM_SCORES.columns} | {"caveats": "VARCHAR[]"}


def table_files(out: Path, form: str) -> dict[str, Path]:
    """By table."""
    if out.suffix.lower() == f".{form}":
        return {"pairs": out}
    return {name: out / f"{name}.{form}" for name in ("pairs", "tasks", "score")}


def export_tables(db: Transaction, score: Score, out: Path, form: str) -> list[Path]:
    """`pairs`, `tasks` and `score` into a folder; `pairs` alone into a file named as `form`."""
    lineage = read_lineage(db, score)
    described = db.rows(f"DESCRIBE {ONE_SCORE}", *score.key.values())
    pair_types = {column["column_name"]: column["column_type"] for column in described}
    tables = {
        "pairs": (pair_types | {"cost": "DOUBLE"}, list(map(vars, lineage.pairs))),
        "tasks": (_TASK_TYPES, [score.key | vars(task) for task in lineage.tasks]),
        "score": (_SCORE_TYPES, [vars(score)]),
    }
    files = table_files(out, form)
    write = _write_csv if form == "csv" else partial(_write_parquet, db)
    with ExitStack() as stack:
        for name, file in files.items():
            write(stack.enter_context(replacing(file)), *masked_values(tables[name]))
    return list(files.values())


def _write_csv(file: Path, types: dict[str, str], rows: list[Row]) -> None:
    # Excel reads UTF-8 only after a byte-order mark.
    with file.open("w", encoding="utf-8-sig", newline="") as stream:
        writer = csv.writer(stream)
        writer.writerow(types)
        writer.writerows([_cell(row[name]) for name in types] for row in rows)


def _cell(value: object) -> object:
    if isinstance(value, bool | list):
        value = json.dumps(value, ensure_ascii=False)
    return for_spreadsheet(value) if isinstance(value, str) else value


def _write_parquet(db: Transaction, file: Path, types: dict[str, str], rows: list[Row]) -> None:
    table = Table("exported", "", (), tuple(Column(name, kind, "") for name, kind in types.items()))
    db.execute(table.ddl.replace("CREATE", "CREATE OR REPLACE TEMP", 1))
    db.insert(table, rows)
    # By way of a scratch file, so that a fault at the user's path is not blamed on the store.
    with TemporaryDirectory() as folder:
        scratch = Path(folder) / "table.parquet"
        db.execute("COPY exported TO ? (FORMAT parquet)", str(scratch))
        shutil.copyfile(scratch, file)
