"""The rows behind one score: its tasks, and each pair with its page, snapshot and label."""

from dataclasses import dataclass

from fact_dagster.errors import StaleError
from fact_dagster.score.costs import pair_costs, task_costs
from fact_dagster.score.rates import Tally, is_measurable, tally_tasks, task_accuracies
from fact_dagster.store.schema import Row
from fact_dagster.store.step_tables import (
    EXTRACTIONS,
    JUDGE_LABELS,
    RAW_REPORTS,
    UNRESOLVED_MARKERS,
)
from fact_dagster.store.transaction import Transaction
from fact_dagster.store.views import lineage_query

ONE_SCORE = lineage_query('"window" = ? AND system = ? AND judge = ?')
COUNTS = ("pairs", "supported", "partial", "unsupported", "unknown", "pending", "unresolved")
_OF_REPORT = ("task_id", "prompt", "topic", "language", "collected", "file", "kept_as")


@dataclass(frozen=True)
class Lineage:
    """Tasks and pairs are in the reports' order. Neither holds a report's or a page's text."""

    score: Row
    # `_OF_REPORT`, `file_line`, `COUNTS`, `accuracy` (its term in the mean that is `c_acc`),
    # `waiting` (that term is the judged tasks' mean), `cost`, `notes`, `failure`, `call_ids`.
    tasks: list[Row]
    # The columns of the view `lineage`, and `cost`: what the pair takes from `c_acc`.
    pairs: list[Row]
    # `task_id`, `statement`, `cited_as`, `span_start`, `span_end`.
    unresolved: list[Row]


def read_lineage(db: Transaction, score: Row) -> Lineage:
    """`score` is a row from `results.scores`, read in the same transaction."""
    tallies = read_tallies(db, score)
    pairs = db.rows(ONE_SCORE, score["window"], score["system"], score["judge"])
    cost_of = dict(zip(tallies, pair_costs(list(tallies.values())), strict=True))
    for pair in pairs:
        is_lost = pair["verdict"] in ("unsupported", "unknown")
        pair["cost"] = cost_of[pair["task_id"]] if is_lost else 0.0
    columns = ["task_id", "statement", "cited_as", "span_start", "span_end"]
    unresolved = db.select(UNRESOLVED_MARKERS, columns, **scope_of(score))
    return Lineage(score, _tasks(db, score, tallies), pairs, unresolved)


def read_tallies(db: Transaction, score: Row) -> dict[str, Tally]:
    """By task id. A stale score is refused: the stored rows are no longer the ones behind it."""
    if score["stale"]:
        raise StaleError(f"The score of {score['system']} under {score['judge']} is stale.")
    columns = ["task_id", "verdict", "partial"]
    return tally_tasks(
        db.select(EXTRACTIONS, ["task_id", "unresolved", "failure"], **scope_of(score)),
        db.select(JUDGE_LABELS, columns, judge=score["judge"], **scope_of(score)),
    )


def scope_of(score: Row) -> dict[str, str]:
    return {"window": score["window"], "system": score["system"]}


def _tasks(db: Transaction, score: Row, tallies: dict[str, Tally]) -> list[Row]:
    scope = scope_of(score)
    reports = db.select(RAW_REPORTS, [*_OF_REPORT, "line", "position", "run_id"], **scope)
    reports.sort(key=lambda report: report["position"])
    extractions = {row["task_id"]: row for row in db.select(EXTRACTIONS, (), **scope)}
    counted = [tallies[report["task_id"]] for report in reports]
    is_known = is_measurable(counted)
    tasks = []
    for report, tally, accuracy, cost in zip(
        reports, counted, task_accuracies(counted), task_costs(counted), strict=True
    ):
        extraction = extractions[report["task_id"]]
        tasks.append(
            {
                **{name: report[name] for name in _OF_REPORT},
                "file_line": report["line"],
                **{name: getattr(tally, name) for name in COUNTS},
                "partial": None if score["partial"] is None else tally.partial,
                "accuracy": accuracy if is_known else None,
                "waiting": tally.waiting,
                "cost": cost,
                **{name: extraction[name] for name in ("notes", "failure", "call_ids")},
                "read_run": report["run_id"],
                "extract_run": extraction["run_id"],
            }
        )
    return tasks
