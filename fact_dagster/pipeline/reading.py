"""The step `raw_reports`: add the reports that a run was given, and what comes with them."""

from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

from fact_dagster.hashing import digest
from fact_dagster.model import Report, Task
from fact_dagster.pipeline.run import Run
from fact_dagster.pipeline.saver import Saver
from fact_dagster.store.pages import text_row
from fact_dagster.store.record_tables import PAGE_TEXTS, SUPPLIED_PAGES
from fact_dagster.store.reports import report_row
from fact_dagster.store.schema import Row
from fact_dagster.store.step_tables import RAW_REPORTS
from fact_dagster.store.steps import READ, Freshness, Result
from fact_dagster.text.phrases import counted, listed, same_prompt


def read_step(run: Run, state: Freshness, saver: Saver) -> list[Result]:
    window, intake = run.window.name, run.intake
    given_pages = _supply(saver, intake.pages) if intake.pages else None
    results = []
    for system in run.methods:
        if not intake.changes_reports and not state.is_due(window, system, READ):
            continue
        with run.home.reading() as db:
            stored = {r["task_id"]: r for r in db.select(RAW_REPORTS, (), **run.scope([system]))}
        added = _added_rows(run, saver, system, intake.reports.get(system, ()))
        if stored and added:
            replaced = len(stored.keys() & added.keys()) if run.options.append else len(stored)
            run.observer.say(
                f"{system} was in {window} already: adding {counted(len(added), 'report')}, "
                f"which replaces {replaced} of its {len(stored)}."
            )
        rows = added if added and not run.options.append else stored | added
        if intake.tasks is not None and (unlisted := _describe(rows.values(), intake.tasks)):
            run.observer.say(
                f"Warning: {system}, task {listed(unlisted)}: not on the task list, or there "
                "with another prompt. Scored all the same."
            )
        for position, row in enumerate(rows.values()):
            row["position"] = position
            if not added or row["task_id"] in added:
                row["collected"] = intake.collected or row["collected"]
                if given_pages:
                    row["page_sets"] = list(dict.fromkeys([given_pages, *row["page_sets"]]))
        results.append(Result(system, {RAW_REPORTS: list(rows.values())}))
    return results


def _added_rows(run: Run, saver: Saver, system: str, reports: tuple[Report, ...]) -> dict[str, Row]:
    keep = cache(run.home.keep)
    rows = {}
    for report in reports:
        pages = report.recorded.pages if report.recorded else {}
        rows[report.task_id] = report_row(report) | {
            "window": run.window.name,
            "system": system,
            "collected": None,
            "kept_as": keep(Path(report.file)),
            "page_sets": [_supply(saver, pages)] if pages else [],
        }
    return rows


def _describe(rows: Iterable[Row], tasks: Mapping[str, Task]) -> list[str]:
    """Fill in what the list says of each report's task, and give the ids that it lacks."""
    unlisted = []
    for row in rows:
        task = tasks.get(row["task_id"])
        # The same id with another question is another task, so it gets no topic from the list.
        if task and same_prompt(row["prompt"], task.prompt):
            row["prompt"] = row["prompt"] or task.prompt
            row["topic"] = task.topic or row["topic"]
            row["language"] = task.language or row["language"]
        else:
            unlisted.append(row["task_id"])
    return unlisted


def _supply(saver: Saver, pages: Mapping[str, str]) -> str:
    """Save pages that came with reports, and give the id of their set."""
    texts = {url: text_row(text) for url, text in pages.items()}
    page_set = digest({url: row["text_id"] for url, row in texts.items()})
    for url, row in texts.items():
        saver.wait_until_ready()
        link = {"page_set": page_set, "url": url, "text_id": row["text_id"]}
        saver.add({PAGE_TEXTS: row, SUPPLIED_PAGES: link})
    return page_set
