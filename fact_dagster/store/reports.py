"""Reports as rows of `raw_reports`, and back."""

import json
from dataclasses import astuple

from fact_dagster.model import Annotation, Recorded, RecordedPair, Report, Span
from fact_dagster.store.schema import Row


def report_row(report: Report) -> Row:
    recorded = report.recorded
    pairs = [astuple(pair) for pair in recorded.pairs] if recorded else []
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
        "recorded_pairs": json.dumps(pairs, ensure_ascii=False),
    }


def recorded_pairs(row: Row) -> tuple[RecordedPair, ...]:
    return tuple(RecordedPair(*pair) for pair in json.loads(row["recorded_pairs"]))


def report_of(row: Row) -> Report:
    """Without its recorded pages, which stay in the store until they are needed."""
    stage = row["recorded_stage"]
    return Report(
        **{k: row[k] for k in ("task_id", "text", "language", "prompt", "topic", "file", "line")},
        annotations=tuple(
            Annotation(Span(start, end), url) for start, end, url in json.loads(row["annotations"])
        ),
        recorded=Recorded(stage, recorded_pairs(row)) if stage else None,
    )
