"""The step `extracted_pairs`: find each report's pairs."""

from collections import Counter

from fact_dagster.extract.duplicates import normalize_statement
from fact_dagster.hashing import digest
from fact_dagster.method import is_model
from fact_dagster.model import Extraction, Span
from fact_dagster.pipeline.run import Run
from fact_dagster.pipeline.saver import Saver
from fact_dagster.store.reports import report_of
from fact_dagster.store.schema import Row
from fact_dagster.store.step_tables import (
    EXTRACTED_PAIRS,
    EXTRACTIONS,
    RAW_REPORTS,
    UNRESOLVED_MARKERS,
)
from fact_dagster.store.steps import EXTRACT, Freshness, Result


def extract_step(run: Run, state: Freshness, saver: Saver) -> list[Result]:
    due = [system for system in run.methods if state.is_due(run.window.name, system, EXTRACT)]
    groups = run.alike(due, lambda method: method.extractor_name)
    return [result for systems in groups for result in _extract(run, systems, saver)]


def _extract(run: Run, systems: list[str], saver: Saver) -> list[Result]:
    method = run.methods[systems[0]]
    extractor = run.engines(method, saver).extractor(method)
    with run.home.reading() as db:
        reports = db.select(RAW_REPORTS, (), **run.scope(systems))
    found: dict[tuple[str, str], Extraction] = {}

    def extract(row: Row) -> None:
        found[row["system"], row["task_id"]] = extractor.extract(report_of(row))

    run.work_through(
        "Extracting pairs",
        extract,
        sorted(reports, key=lambda row: -len(row["text"])),  # the slowest must not start last
        total=len(reports),
        in_flight=run.concurrency if is_model(method.extractor) else 1,
        saver=saver,
    )
    results = {
        system: Result(system, {table: [] for table in EXTRACT.tables}) for system in systems
    }
    for row in reports:
        report = {name: row[name] for name in ("window", "system", "task_id")}
        extraction = found[row["system"], row["task_id"]]
        _add(results[row["system"]], report, extraction, method.extractor_name)
    return list(results.values())


def _add(result: Result, report: Row, extraction: Extraction, extractor: str) -> None:
    seen: Counter[str] = Counter()
    for position, pair in enumerate(extraction.pairs):
        pair_id = digest(*report.values(), normalize_statement(pair.statement), pair.url)
        # Recorded pairs stand as they are, duplicates too, and each needs an id of its own.
        seen[pair_id] += 1
        result.rows[EXTRACTED_PAIRS].append(
            report
            | _span(pair.places[0] if pair.places else None)
            | {
                "pair_id": pair_id if seen[pair_id] == 1 else digest(pair_id, seen[pair_id]),
                "position": position,
                "statement": pair.statement,
                "url": pair.url,
                "cited_as": pair.cited_as,
                "places": [_span(place) for place in pair.places],
                "flag": pair.flag,
                "extractor": extractor,
            }
        )
    result.rows[UNRESOLVED_MARKERS] += [
        report
        | _span(marker.place)
        | {"position": position, "statement": marker.statement, "cited_as": marker.cited_as}
        for position, marker in enumerate(extraction.unresolved)
    ]
    result.rows[EXTRACTIONS].append(
        report
        | {
            "pairs": len(extraction.pairs),
            "unresolved": len(extraction.unresolved),
            "prose_chars": extraction.prose_chars,
            "cited_chars": None if extraction.failure else extraction.cited_chars,
            "notes": list(extraction.notes),
            "failure": extraction.failure,
            "call_ids": list(extraction.call_ids),
        }
    )
    result.retry |= extraction.failure is not None


def _span(span: Span | None) -> Row:
    return {"span_start": span.start if span else None, "span_end": span.end if span else None}
