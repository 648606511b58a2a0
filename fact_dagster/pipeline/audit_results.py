"""The work of the assets `human_labels` and `audited_scores`. Neither waits for a run."""

from collections.abc import Callable
from functools import cache

import pandas as pd

from fact_dagster.checks.audit import AUDIT_CHECKS
from fact_dagster.checks.check import Subject
from fact_dagster.checks.frames import frame_of
from fact_dagster.checks.running import failures_of, stored_frame
from fact_dagster.errors import StaleError
from fact_dagster.reference import Window
from fact_dagster.results.audit import system_row
from fact_dagster.results.audit_records import read_audits
from fact_dagster.store.audit import progress_mark, replace_audited_scores
from fact_dagster.store.audit_tables import AUDITED_SCORES, HUMAN_LABELS
from fact_dagster.store.home import Home
from fact_dagster.store.record_tables import CHECK_FAILURES
from fact_dagster.store.schema import Row, Table
from fact_dagster.store.steps import replace_failures

Checked = tuple[pd.DataFrame, list[Row]]  # the asset's rows, and those of `check_failures`


def check_labels(home: Home, window: Window, run_id: str) -> Checked:
    """Raters write the rows themselves, one answer at a time, so this only checks them."""

    @cache
    def frame(table: Table) -> pd.DataFrame:
        scope = {"window": window.name} if "window" in table.names else {}
        return stored_frame(home, table, **scope)

    labels = frame(HUMAN_LABELS)  # first: an item is always stored before its label
    failures = _failures(HUMAN_LABELS, window, frame)
    with home.writing() as db:
        replace_failures(db, _key(HUMAN_LABELS, window), _blocking(failures))
    return labels, failures


def score_audits(home: Home, window: Window, run_id: str) -> Checked:
    with home.reading() as db:
        if db.select(CHECK_FAILURES, (), **_key(HUMAN_LABELS, window)):
            raise StaleError(f"human_labels failed a blocking check in {window.name}.")
        mark = progress_mark(db, window.name)
        audits = read_audits(db, window=window.name)
    rows = [
        system_row(audit) | {"stale": False, "run_id": run_id}
        for audit in audits
        if audit.is_latest
    ]
    scores = frame_of(AUDITED_SCORES, rows).assign(state=[str(row["state"]) for row in rows])
    failures = _failures(AUDITED_SCORES, window, lambda _: scores)
    with home.writing() as db:
        is_overtaken = progress_mark(db, window.name) != mark
        stale = is_overtaken or bool(_blocking(failures))
        replace_audited_scores(db, window.name, [row | {"stale": stale} for row in rows])
        replace_failures(db, _key(AUDITED_SCORES, window), _blocking(failures))
    return stored_frame(home, AUDITED_SCORES, window=window.name), failures


def _failures(table: Table, window: Window, frame: Callable[[Table], pd.DataFrame]) -> list[Row]:
    return failures_of(AUDIT_CHECKS[table], Subject(window, pd.DataFrame(), frame))


def _blocking(failures: list[Row]) -> list[Row]:
    """Only these are stored: the next label would outdate a warning."""
    return [failure for failure in failures if failure["blocking"]]


def _key(table: Table, window: Window) -> dict[str, str]:
    return {"window": window.name, "system": "", "step": table.name, "judge": ""}
