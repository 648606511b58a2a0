"""Reports from a file of records: JSON lines, a JSON array or a table."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from itertools import islice
from pathlib import Path

from fact_dagster.errors import InputError
from fact_dagster.files import Record, records_in, split_name
from fact_dagster.model import Report, Stage
from fact_dagster.reports import fields
from fact_dagster.reports.limits import check_length
from fact_dagster.reports.list_cells import with_lists_read
from fact_dagster.reports.replies import REPLY_FIELDS, Answer, NoAnswer, answer_in, is_reply
from fact_dagster.reports.replies.own_sources import LIST_FIELDS
from fact_dagster.reports.stages import exported_sources, recorded_in, stage_of, with_exported_judge
from fact_dagster.reports.whole_file import with_one_text_field
from fact_dagster.text.language import detect_language
from fact_dagster.text.safe import storable

REPORT_FIELDS = fields.spellings((*fields.TEXT, *fields.TASK_FIELDS, *REPLY_FIELDS))
INTACT_FIELDS = fields.must_be_intact((*REPORT_FIELDS, *LIST_FIELDS))
COLLECTED_FIELD = "collected_on"  # `fact collect` writes it, since it may take several days
MOST_RECORDS = 1_000_000  # a small gzip file can hold enough tiny ones to fill any memory
_SHORTEST_VENDOR_ID = 20


def load_records(data: bytes, path: Path) -> list[Record]:
    found = records_in(data, path, expect=REPORT_FIELDS, intact=INTACT_FIELDS)
    records = list(islice(found, MOST_RECORDS + 1))
    if len(records) > MOST_RECORDS:
        raise InputError.at(path, None, f"holds more than the limit of {MOST_RECORDS:,} records")
    if not records:
        raise InputError.at(path, None, "holds no report")
    return records


def reports_in(records: Sequence[Record], path: Path, notes: list[str]) -> tuple[Report, ...]:
    """Adds to `notes` what the user should know of how they were read."""
    records, said = with_one_text_field([with_lists_read(record, path) for record in records])
    notes += (f"{path}: {note}" for note in said)
    written = [_task_id(record, path) for record in records]
    if written == [None]:
        written = [storable(split_name(path)[0]).strip()]
    ids = fields.assign_ids(written, [record.line for record in records], path)
    stage, records = stage_of(records, path), with_exported_judge(records, path)
    answers = [_answer(record, path) for record in records]
    reports = (_report(*each, stage, path) for each in zip(records, answers, ids, strict=True))
    return tuple(reports)


def has_ids(records: Sequence[Record], path: Path) -> bool:
    return any(_task_id(record, path) for record in records)


def _task_id(record: Record, path: Path) -> str | None:
    """The long id that a vendor gives a reply names no task."""
    if is_reply(record.fields) and len(str(record.fields.get("id"))) >= _SHORTEST_VENDOR_ID:
        record = Record(record.line, {**record.fields, "id": None})
    return fields.task_id_of(record, path)


def _answer(record: Record, path: Path) -> Answer:
    if record.fields.get("role") in ("user", "system") and "content" in record.fields:
        cause = 'a message of a chat is not a report; save the chat as {"messages": [...]}'
        raise InputError.at(path, record.line, cause)
    try:
        return answer_in(record.fields)
    except NoAnswer as reason:
        if reason.args:
            raise InputError.at(path, record.line, str(reason)) from None
        raise fields.missing_field(record, "the report's text ('article')", path) from None


def _report(
    record: Record, answer: Answer, task_id: str, stage: Stage | None, path: Path
) -> Report:
    keys, texts = exported_sources(record) if stage else ({}, {})
    text = answer.text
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
        annotations=answer.annotations,
        recorded=recorded_in(record, stage, path) if stage else None,
        source_keys=keys or answer.source_keys,
        source_texts=texts or answer.source_texts,
        collected=_collected(record),
    )


def _collected(record: Record) -> date | None:
    with suppress(ValueError):
        return date.fromisoformat(str(record.fields.get(COLLECTED_FIELD)))
    return None
