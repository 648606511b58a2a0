"""Run a step's checks on its results, and put what fails into words."""

from collections.abc import Iterator, Sequence
from functools import cache

import pandas as pd

from fact_dagster.checks.catalog import CHECKS
from fact_dagster.checks.check import Check, Subject, offenders
from fact_dagster.checks.frames import frame_of
from fact_dagster.reference import Window
from fact_dagster.store.home import Home
from fact_dagster.store.schema import Row, Table
from fact_dagster.store.steps import READ, Result, Step, replace_failures
from fact_dagster.text.safe import one_line

_MOST_EXAMPLES = 20


def check_step(home: Home, window: Window, step: Step, results: Sequence[Result]) -> None:
    """Fill in each result's failures."""
    if not results:
        return

    @cache
    def frame(table: Table) -> pd.DataFrame:
        if table in step.tables:
            return frame_of(table, [row for result in results for row in result.rows[table]])
        return stored_frame(home, table, window=window.name, system=[r.system for r in results])

    units = pd.DataFrame([{"system": r.system, "judge": r.judge} for r in results], dtype="string")
    for check in CHECKS[step]:
        if not check.across_systems:
            found = list(findings(check, Subject(window, units, frame)))
            for result in results:
                own = [said for row, said in found if _may_be_of(row, result)]
                result.failures += _failure(check, own)


def check_window(home: Home, window: Window) -> None:
    """Run and store the checks that look across a window's systems."""
    subject = Subject(window, pd.DataFrame(), lambda t: stored_frame(home, t, window=window.name))
    failures = failures_of([check for check in CHECKS[READ] if check.across_systems], subject)
    with home.writing() as db:
        key = {"window": window.name, "system": "", "step": READ.name, "judge": ""}
        replace_failures(db, key, failures)


def failures_of(checks: Sequence[Check], subject: Subject) -> list[Row]:
    """Rows for `check_failures`, of a whole window."""
    return [
        failure
        for check in checks
        for failure in _failure(check, [said for _, said in findings(check, subject)])
    ]


def stored_frame(home: Home, table: Table, **match: object) -> pd.DataFrame:
    with home.reading() as db:
        rows = db.select(table, [column.name for column in table.light_columns], **match)
    return frame_of(table, rows)


def findings(check: Check, subject: Subject) -> Iterator[tuple[Row, str]]:
    """Each failing row, with a line that names its system, task and URL."""
    frame = check.rows(subject)
    broken = offenders(frame, check.expectations)
    positions = sorted(broken)
    for position, record in zip(positions, frame.iloc[positions].to_dict("records"), strict=True):
        row = {str(name): value for name, value in record.items()}
        places = [
            prefix + one_line(row[name], 120)
            for name, prefix in (("system", ""), ("judge", ""), ("task_id", "task "), ("url", ""))
            if isinstance(row.get(name), str) and row[name]
        ]
        yield row, f"{', '.join(places)}: {one_line(broken[position].complaint.format(**row))}"


def _may_be_of(row: Row, result: Result) -> bool:
    """A row that has lost its system or judge counts against every result."""
    return all(
        not isinstance(row.get(name), str) or row[name] == value
        for name, value in (("system", result.system), ("judge", result.judge))
    )


def _failure(check: Check, complaints: list[str]) -> list[Row]:
    if not complaints:
        return []
    return [
        {
            "check_name": check.name,
            "blocking": check.blocking,
            "failures": len(complaints),
            "examples": complaints[:_MOST_EXAMPLES],
        }
    ]
