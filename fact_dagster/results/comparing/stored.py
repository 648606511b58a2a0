"""Find the score that a user names, and read one from a home."""

import os
import re
from dataclasses import replace
from pathlib import Path

from fact_dagster.errors import InputError
from fact_dagster.judge.batches import label_without_page
from fact_dagster.methods import RECORDED
from fact_dagster.model import Label
from fact_dagster.results.comparing.compared_score import (
    ComparedScore,
    JudgedPair,
    Materials,
    UnresolvedMarker,
    described_by,
)
from fact_dagster.results.comparing.exported import from_export
from fact_dagster.results.export_stages import describe_method, judge_of
from fact_dagster.results.lineage import read_prompts_of
from fact_dagster.results.scores import current_score
from fact_dagster.running.snapshots import read_page_sets
from fact_dagster.score.score import Score
from fact_dagster.steps.pairs import EXTRACTIONS
from fact_dagster.steps.reports import RAW_REPORTS, read_document_keys, report_of
from fact_dagster.steps.scores import read_labels, tally_tasks
from fact_dagster.store.methods import load_methods
from fact_dagster.store.schema import Row
from fact_dagster.store.transaction import Transaction
from fact_dagster.text.phrases import listed

_OF_LABEL = ("verdict", "partial", "contradicted", "reason", "model")
# An outdated judge's labels may be gone.
_PAIRS = f"""
SELECT task_id, statement, url, text_id, status, page.reason AS page_reason,
    {", ".join(f"label.{name}" for name in _OF_LABEL)}, label.missing
FROM extracted_pairs
JOIN fetched_pages AS page USING ("window", system, task_id, url)
LEFT JOIN (FROM judge_labels WHERE judge = ?) AS label USING ("window", system, task_id, pair_id)
WHERE "window" = ? AND system = ?
ORDER BY length(task_id), task_id, position
"""
_MARKERS = """
SELECT task_id, statement, cited_as FROM unresolved_markers WHERE "window" = ? AND system = ?
ORDER BY length(task_id), task_id, position
"""


def find_compared(
    db: Transaction, name: str, window: str | None, judge: str | None, may_be_outdated: bool
) -> ComparedScore:
    """`name` is a system, else a folder, else SYSTEM[@WINDOW][#JUDGE]."""
    known = load_methods(db)
    systems = sorted({system for _, system in known})
    if name not in systems and os.path.isdir(name):  # noqa: PTH112 (Path raises on a long name)
        return from_export(Path(name))
    for system in sorted(systems, key=len, reverse=True):
        if match := re.fullmatch(re.escape(system) + "(?:@([^#]+))?(?:#(.+))?", name):
            windows = [f"{system}@{each}" for each, its_system in known if its_system == system]
            if len(windows) > 1 and not (match[1] or window):
                raise InputError(f"{system} is in several windows; write one of {listed(windows)}")
            window, judge = match[1] or window, match[2] or judge
            return from_store(db, current_score(db, system, window, judge, may_be_outdated))
    raise InputError(
        f"'{name}' is neither an exported folder nor SYSTEM[@WINDOW][#JUDGE]. "
        f"The systems in this home: {listed(systems, 20) or 'none'}"
    )


def from_store(db: Transaction, score: Score) -> ComparedScore:
    found = described_by(
        describe_method(db, score),
        tally_tasks(db.select(EXTRACTIONS, (), **score.scope), read_labels(db, **score.key)),
        read_prompts_of(db, score),
        [_pair(row) for row in db.rows(_PAIRS, score.judge, score.window, score.system)],
        [UnresolvedMarker(**row) for row in db.rows(_MARKERS, score.window, score.system)],
    )
    materials = Materials(judge_of(db, score))
    if found.has_old_rules or score.stale:
        rows = db.select(RAW_REPORTS, (), **score.scope)
        page_sets = read_page_sets(db, rows if RECORDED in score.fetcher.split(",") else [])
        documents = read_document_keys(db, rows)
        materials = replace(
            materials,
            reports={row["task_id"]: report_of(row, documents) for row in rows},
            page_sets={
                row["task_id"]: [page_sets.get(each, {}) for each in row["page_sets"]]
                for row in rows
            },
        )
    return replace(found, stale=score.stale, materials=materials)


def _pair(row: Row) -> JudgedPair:
    label = Label(**{name: row[name] for name in _OF_LABEL}, missing=tuple(row["missing"] or ()))
    if not (row["text_id"] or label.verdict):
        label = label_without_page(row["status"], row["page_reason"])
    return JudgedPair(row["task_id"], row["statement"], row["url"], row["text_id"], label)
