"""The two things that can be compared: a score in a home, and an exported folder."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

from fact_dagster.errors import InputError
from fact_dagster.files import Record, read_bytes, read_text
from fact_dagster.hashing import text_digest
from fact_dagster.methods import RECORDED, Setup
from fact_dagster.reference import UNDATED, Window
from fact_dagster.reports import fields
from fact_dagster.reports.record_files import load_records
from fact_dagster.reports.stages import METHOD_FILE, judge_named_in, recorded_in, stage_of
from fact_dagster.results.export_stages import describe_method
from fact_dagster.results.lineage import ONE_SCORE, read_prompts_of, read_tallies
from fact_dagster.results.scores import current_score
from fact_dagster.score.caveats import judge_caveats
from fact_dagster.score.rates import Tally, is_incomplete
from fact_dagster.score.score import Score
from fact_dagster.store.methods import load_methods
from fact_dagster.store.schema import Row
from fact_dagster.store.transaction import Transaction
from fact_dagster.text.phrases import listed

PARTS = ("extractor", "fetcher", "judge")
_VERDICTS_FILE = "validated.jsonl"
_CHECKED_COUNTS = ("supported", "unsupported", "unknown", "pending")


@dataclass(frozen=True)
class ComparedScore:
    system: str
    window: Window
    method: Mapping[str, str]  # by `PARTS`
    tasks: Mapping[str, Tally]
    prompts: Mapping[str, str | None]
    # By task, statement, URL and page text, so that two judges are set against the same question.
    verdicts: Mapping[tuple[object, ...], str | None]
    incomplete: bool
    caveats: tuple[str, ...] = ()
    versions: Mapping[str, object] | None = None  # of the code and settings behind each part
    judge_versions: tuple[str, ...] = ()
    folder: Path | None = None


def find_compared(
    db: Transaction, name: str, window: str | None, judge: str | None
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
            return from_store(db, current_score(db, system, match[1] or window, match[2] or judge))
    raise InputError(
        f"'{name}' is neither an exported folder nor SYSTEM[@WINDOW][#JUDGE]. "
        f"The systems in this home: {listed(systems, 20) or 'none'}"
    )


def from_store(db: Transaction, score: Score) -> ComparedScore:
    query = f"SELECT task_id, statement, url, text_id, verdict FROM ({ONE_SCORE})"
    pairs = (tuple(pair.values()) for pair in db.rows(query, *score.key.values()))
    return _described(
        describe_method(db, score), read_tallies(db, score), read_prompts_of(db, score), pairs
    )


def from_export(folder: Path) -> ComparedScore:
    """A folder from `fact export`, or one that the benchmark's own scripts wrote."""
    file, method_file = folder / _VERDICTS_FILE, folder / METHOD_FILE
    if not file.is_file():
        raise InputError.at(folder, None, f"no {_VERDICTS_FILE} here; `fact export` writes one")
    records = load_records(read_bytes(file), file)
    written = [fields.task_id_of(record, file) for record in records]
    ids = fields.assign_ids(written, [record.line for record in records], file)
    if stage_of(records, file) is None and not method_file.exists():
        raise InputError.at(file, None, "holds no verdicts")
    tasks, prompts, pairs = {}, {}, []
    for task_id, record in zip(ids, records, strict=True):
        tasks[task_id], own = _read_task(task_id, record, file)
        prompts[task_id] = fields.task_of(record, task_id).prompt
        pairs += own
    if not method_file.exists():
        judges = sorted({judge for record in records if (judge := judge_named_in(record))})
        gap = is_incomplete(list(tasks.values()))
        return ComparedScore(
            folder.resolve().name,
            Window(UNDATED),
            dict.fromkeys(PARTS, RECORDED),
            tasks,
            prompts,
            _numbered(pairs),
            incomplete=gap,
            caveats=(
                *["Incomplete: some pairs or tasks have no verdict."] * gap,
                *judge_caveats(Setup(RECORDED), "", judges),
            ),
            judge_versions=tuple(judges),
            folder=folder,
        )
    try:
        method = json.loads(read_text(method_file))
        found = _described(method, tasks, prompts, pairs)
        stated = [method["score"][name] for name in ("tasks", *_CHECKED_COUNTS)]
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise InputError.at(method_file, None, "not as `fact export` writes it") from error
    if stated != [
        len(tasks),
        *(sum(getattr(t, n) for t in tasks.values()) for n in _CHECKED_COUNTS),
    ]:
        cause = f"its tasks and verdicts do not add up to the score in {METHOD_FILE}; export again"
        raise InputError.at(file, None, cause)
    return replace(found, folder=folder)


def _read_task(task_id: str, record: Record, file: Path) -> tuple[Tally, list[tuple[object, ...]]]:
    if record.fields.keys().isdisjoint({"citations", "citations_deduped"}):
        return Tally(unextracted=True), []
    recorded = recorded_in(record, "validated", file)
    counts = Counter(pair.verdict for pair in recorded.pairs)
    markers = record.fields.get("unresolved_markers")
    tally = Tally(
        supported=counts["supported"],
        unsupported=counts["unsupported"],
        unknown=counts["unknown"],
        pending=counts[None],
        unresolved=len(markers) if isinstance(markers, list) else 0,
    )
    text_ids = {url: text_digest(text) for url, text in recorded.pages.items()}
    return tally, [
        (task_id, pair.statement, pair.url, text_ids.get(pair.url), pair.verdict)
        for pair in recorded.pairs
    ]


def _described(
    method: Row,
    tasks: Mapping[str, Tally],
    prompts: Mapping[str, str | None],
    pairs: Iterable[tuple[object, ...]],
) -> ComparedScore:
    score, code = method["score"], method["code_versions"]
    days = (day and date.fromisoformat(day) for day in method["window_days"])
    return ComparedScore(
        str(method["system"]),
        Window(str(method["window"]), *days),
        {part: str(method[part]) for part in PARTS},
        tasks,
        prompts,
        _numbered(pairs),
        incomplete=bool(score["incomplete"]),
        caveats=tuple(map(str, score["caveats"])),
        versions={
            "extractor": code["extracted_pairs"],
            "fetcher": code["fetched_pages"],
            "judge": (code["judge_labels"], method["judge_identity"]),
        },
        judge_versions=tuple(map(str, score["judge_versions"])),
    )


def _numbered(pairs: Iterable[tuple[object, ...]]) -> dict[tuple[object, ...], str | None]:
    """Recorded pairs may repeat, and each counts."""
    seen: Counter[tuple[object, ...]] = Counter()
    verdicts: dict[tuple[object, ...], str | None] = {}
    for *parts, verdict in pairs:
        key = tuple(parts)
        seen[key] += 1
        verdicts[(*key, seen[key])] = None if verdict is None else str(verdict)
    return verdicts
