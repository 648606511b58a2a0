"""Reports from a file of records: JSON lines, a JSON array or a table."""

from collections.abc import Sequence
from pathlib import Path

from fact_dagster.errors import InputError
from fact_dagster.files import Record, read_records, split_name
from fact_dagster.model import Report, Stage
from fact_dagster.reports import fields
from fact_dagster.reports.limits import check_length
from fact_dagster.reports.stages import recorded_in, stage_of
from fact_dagster.text.language import detect_language


def load_records(path: Path) -> list[Record]:
    records = list(read_records(path, expect=fields.spellings((*fields.TEXT, *fields.TASK_FIELDS))))
    if not records:
        raise InputError.at(path, None, "holds no report")
    return records


def reports_in(records: Sequence[Record], path: Path) -> tuple[Report, ...]:
    written = [fields.task_id_of(record, path) for record in records]
    if written == [None]:
        written = [split_name(path)[0]]
    ids = fields.assign_ids(written, [record.line for record in records], path)
    stage = stage_of(records, path)
    return tuple(_report(record, i, stage, path) for record, i in zip(records, ids, strict=True))


def _report(record: Record, task_id: str, stage: Stage | None, path: Path) -> Report:
    texts = fields.values_of(record.fields, fields.TEXT)
    if not texts or not isinstance(texts[0], str):
        raise fields.missing_field(record, "the field 'article'", path)
    text = fields.unix_lines(texts[0])
    check_length(len(text), path, record.line)
    task = fields.task_of(record, task_id)
    return Report(
        task_id=task_id,
        text=text,
        language=task.language or detect_language(text or task.prompt or ""),
        prompt=task.prompt,
        topic=task.topic,
        file=str(path),
        line=record.line,
        recorded=recorded_in(record, stage, path) if stage else None,
    )
