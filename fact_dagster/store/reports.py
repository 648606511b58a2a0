"""Reports as rows of `raw_reports`, and back."""

import json
from dataclasses import asdict, replace

from fact_dagster.model import Annotation, Recorded, RecordedPair, Report, Span, Unresolved
from fact_dagster.store.schema import Row


def report_row(report: Report) -> Row:
    recorded = report.recorded
    carried = asdict(replace(recorded, pages={})) if recorded else None
    return {
        "task_id": report.task_id,
        "prompt": report.prompt,
        "topic": report.topic,
        "language": report.language,
        "text": report.text,
        "file": report.file,
        "line": report.line,
        "annotations": json.dumps([[*note.span, note.url] for note in report.annotations]),
        "recorded_stage": recorded.stage if recorded else None,
        "recorded_pairs": json.dumps(carried, ensure_ascii=False),
    }


def recorded_of(row: Row) -> Recorded | None:
    """Without its pages, which stay in the store until they are needed."""
    carried = json.loads(row["recorded_pairs"])
    if not carried:
        return None
    return Recorded(
        carried["stage"],
        pairs=tuple(RecordedPair(**pair) for pair in carried["pairs"]),
        unresolved=tuple(
            Unresolved(m["statement"], m["cited_as"], Span(*m["place"]))
            for m in carried["unresolved"]
        ),
        failure=carried["failure"],
    )


def report_of(row: Row) -> Report:
    return Report(
        **{k: row[k] for k in ("task_id", "text", "language", "prompt", "topic", "file", "line")},
        annotations=tuple(
            Annotation(Span(start, end), url) for start, end, url in json.loads(row["annotations"])
        ),
        recorded=recorded_of(row),
    )
