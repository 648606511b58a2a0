"""What the UI shows of each materialization, beside its row count."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from fact_dagster.defs.declared import preview
from fact_dagster.defs.score_summary import score_summary
from fact_dagster.model import PAGE_STATUSES, VERDICTS
from fact_dagster.pipeline.run import Run
from fact_dagster.store import steps

Metadata = dict[str, Any]


def _reports(run: Run, frame: pd.DataFrame) -> Metadata:
    return {
        "systems": frame["system"].nunique(),
        "tasks": frame["task_id"].nunique(),
        "preview": preview(frame, ["system", "task_id", "language", "prompt"]),
    }


def _pairs(run: Run, frame: pd.DataFrame) -> Metadata:
    with run.home.reading() as db:
        [unresolved] = db.values(
            'SELECT count(*) FROM unresolved_markers WHERE "window" = ?', run.window.name
        )
    return {
        "distinct URLs": frame["url"].nunique(),
        "unresolved markers": unresolved,
        **_tokens(run, ["extract", "deduplicate"]),
        "preview": preview(frame, ["system", "task_id", "statement", "url"]),
    }


def _pages(run: Run, frame: pd.DataFrame) -> Metadata:
    statuses = frame["status"].value_counts()
    return {
        **{status: int(statuses.get(status, 0)) for status in PAGE_STATUSES},
        "preview": preview(frame, ["system", "task_id", "url", "status", "reason"]),
    }


def _labels(run: Run, frame: pd.DataFrame) -> Metadata:
    verdicts = frame["verdict"].fillna("pending").value_counts()
    return {
        **{verdict: int(verdicts.get(verdict, 0)) for verdict in (*VERDICTS, "pending")},
        **_tokens(run, ["judge"]),
        "preview": preview(frame, ["system", "task_id", "judge", "verdict", "evidence"]),
    }


def _tokens(run: Run, purposes: list[str]) -> Metadata:
    with run.home.reading() as db:
        [spent] = db.rows(
            'SELECT count(*) AS "model calls", coalesce(sum(input_tokens), 0) AS "input tokens", '
            'coalesce(sum(output_tokens), 0) AS "output tokens" '
            "FROM model_calls WHERE run_id = ? AND list_contains(?, purpose)",
            run.run_id,
            purposes,
        )
    return {f"{name} in this run": number for name, number in spent.items()}


SUMMARIES: dict[steps.Step, Callable[[Run, pd.DataFrame], Metadata]] = {
    steps.READ: _reports,
    steps.EXTRACT: _pairs,
    steps.FETCH: _pages,
    steps.JUDGE: _labels,
    steps.SCORE: score_summary,
}
