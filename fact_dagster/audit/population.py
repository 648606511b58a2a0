"""A score's pairs whose page is `ok`, in the form that a sample freezes."""

from collections import Counter
from dataclasses import dataclass, replace
from math import fsum

from fact_dagster.hashing import digest
from fact_dagster.results.lineage import read_tallies
from fact_dagster.score.rates import pair_costs
from fact_dagster.score.score import Score
from fact_dagster.steps.reports import RAW_REPORTS
from fact_dagster.store.schema import Row
from fact_dagster.store.transaction import Transaction

_PAIRS = """
SELECT "window", system, task_id, pair_id, statement, url, span_start, span_end,
    page.status, page.snapshot_id, page.text_id, label.verdict, label.partial
FROM extracted_pairs
JOIN fetched_pages AS page USING ("window", system, task_id, url)
JOIN judge_labels AS label USING ("window", system, task_id, pair_id)
WHERE "window" = ? AND system = ? AND judge = ?
ORDER BY pair_id
"""
_AS_SCORED = ("window", "system", "extractor", "fetcher", "judge", "tasks", "incomplete")


@dataclass(frozen=True)
class Population:
    measured: Row  # the columns of `audit_samples`, but for the id and the seed
    pairs: list[Row]  # those of `audit_pairs` and `audit_items`, with the statement's span
    reports: dict[str, str]  # text by task id


def read_population(db: Transaction, score: Score) -> Population:
    """`score` is a current one from `results.scores`, read in the same transaction."""
    rows = db.select(RAW_REPORTS, ["task_id", "text"], **score.scope)
    reports = {row["task_id"]: row["text"] for row in rows}
    everything = db.rows(_PAIRS, *score.key.values())
    pairs = [pair for pair in everything if pair["status"] == "ok"]
    weights = _weights(db, score, pairs)
    for pair in pairs:
        pair["weight"] = weights[pair["task_id"]]
        context = _lines_around(reports[pair["task_id"]], pair)
        seen = (pair["pair_id"], pair["statement"], context, pair["text_id"])
        # With the prefix, no spreadsheet reads an id as a number or a date.
        pair["item_id"] = f"item-{digest(*seen)[:16]}"
    measured = {
        **{name: getattr(score, name) for name in (*_AS_SCORED, "judge_versions")},
        **{
            f"judge_{name}": getattr(score, name)
            for name in ("c_acc", "c_acc_strict", "valid_rate")
        },
        # Only a recorded judge calls a pair supported whose page is not usable.
        "c_acc_outside": fsum(
            weights[pair["task_id"]] or 0
            for pair in everything
            if pair["status"] != "ok" and pair["verdict"] == "supported"
        ),
    }
    frozen = [[pair[k] for k in ("item_id", "verdict", "partial", "weight")] for pair in pairs]
    return Population(measured | {"population": digest(measured, frozen)}, pairs, reports)


def _weights(db: Transaction, score: Score, pairs: list[Row]) -> dict[str, float | None]:
    """By task. People also label the pairs that the judge left pending, so those count too."""
    waiting = Counter(pair["task_id"] for pair in pairs if pair["verdict"] is None)
    tallies = {
        task: replace(t, pending=t.pending - waiting[task], unknown=t.unknown + waiting[task])
        for task, t in read_tallies(db, score).items()
    }
    return dict(zip(tallies, pair_costs(list(tallies.values())), strict=True))


def _lines_around(report: str, pair: Row) -> str:
    if pair["span_start"] is None:
        return ""
    end = report.find("\n", pair["span_end"])
    return report[report.rfind("\n", 0, pair["span_start"]) + 1 : None if end < 0 else end]
