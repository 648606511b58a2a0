"""What a run should tell its user: the checks that warned, and why pairs are pending."""

import re
from collections import Counter
from collections.abc import Iterator

from fact_dagster.score.score import Score
from fact_dagster.steps.labels import JUDGE_LABELS
from fact_dagster.steps.pairs import EXTRACTIONS
from fact_dagster.store.schema import Row
from fact_dagster.store.tables import CHECK_FAILURES
from fact_dagster.store.transaction import Transaction
from fact_dagster.text.phrases import counted, listed

_MOST_REASONS = 3
_SAID_ELSEWHERE = ("scores_are_complete", "reports_have_pairs", "markers_are_resolved")


def run_warnings(db: Transaction, scores: list[Score]) -> Iterator[str]:
    for window in dict.fromkeys(score.window for score in scores):
        yield from _failed_checks(db, window=window, system="")
    for score in scores:
        scope = score.scope
        yield from _report_notes(score.system, db.select(EXTRACTIONS, (), **scope))
        yield from _failed_checks(db, judge=["", score.judge], **scope)
        labels = db.select(JUDGE_LABELS, ["verdict", "reason"], judge=score.judge, **scope)
        yield from _pending(score.system, [r["reason"] for r in labels if not r["verdict"]])


def _failed_checks(db: Transaction, **match: object) -> Iterator[str]:
    for failure in db.select(CHECK_FAILURES, (), **match):
        if failure["check_name"] not in _SAID_ELSEWHERE:
            more = f" (and {failure['failures'] - 1:,} more)" if failure["failures"] > 1 else ""
            yield f"Warning: {failure['examples'][0]}{more}"


def _report_notes(system: str, reports: list[Row]) -> Iterator[str]:
    tasks: dict[str, list[str]] = {}
    for report in reports:
        notes = list(report["notes"])
        if not (notes or report["pairs"] or report["failure"]):
            notes.append("No citation was found.")
        elif not notes and report["unresolved"]:
            notes.append("Some markers lead to no URL, and make no pair.")
        for note in notes:
            tasks.setdefault(note, []).append(report["task_id"])
    for note, task_ids in tasks.items():
        yield f"Warning: {system}, task {listed(task_ids)}: {note}"


def _pending(system: str, reasons: list[str]) -> Iterator[str]:
    # Reasons that differ only in the host that they name are one reason.
    kinds = [re.sub(r"\S+\.\S*\w|\d+", "", reason or "") for reason in reasons]
    example = dict(zip(kinds, reasons, strict=True))
    for kind, number in Counter(kinds).most_common(_MOST_REASONS):
        yield f"Pending: {system}, {counted(number, 'pair')}: {example[kind]}"
