"""One system's reports and evidence, packed for the page's script to unpack when it is opened."""

import gzip
import json
import shlex
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import PurePath
from typing import TypeVar

from fact_dagster.checking.advice import lacks_figure
from fact_dagster.html_report.breakdowns import domain_of
from fact_dagster.html_report.closest import Passages
from fact_dagster.html_report.markdown import Step, marked_steps
from fact_dagster.html_report.outcomes import UNRESOLVED, outcome_of
from fact_dagster.html_report.systems import SystemRows
from fact_dagster.model import Span
from fact_dagster.score.lineage import Lineage, Marker, TracedPair
from fact_dagster.score.rates import COUNTS
from fact_dagster.score.reasons import reason_for
from fact_dagster.score.score import Score
from fact_dagster.store.schema import Row
from fact_dagster.text.quotes import plain_quote
from fact_dagster.text.url_secrets import masked, masked_values

OfTask = TypeVar("OfTask", TracedPair, Marker)

_OF_TASK = (
    *("task_id", "prompt", "topic", "language", "collected", "file_line", "notes", "failure"),
    *(*COUNTS, "partial", "contradicted", "waiting"),
)
# A waiting task has only stand-ins for these.
_OF_JUDGED_TASK = ("accuracy", "accuracy_strict", "cost")
_OF_PAIR = (
    *("statement", "url", "cited_as", "flag", "report_line", "page_status", "page_reason"),
    *("possibly_invented", "fetched_by", "fetched_at", "archived_at", "http_status", "final_url"),
    *("redirects", "probability", "evidence_found", "missing", "model"),
    *("verdict", "cost", "extract_run", "fetch_run", "judge_run", "supplied_by"),
)


def packed_block(rows: SystemRows, closest: Passages) -> bytes:
    """Gzipped JSON: `tasks` by judge, and their `reports`, which the judges share."""
    tasks = {lineage.score.judge: _tasks(lineage, closest) for lineage in rows.lineages}
    block = {
        "tasks": masked_values(tasks),
        "reports": _reports(rows.lineages[0], rows.texts) if rows.lineages else [],
    }
    text = json.dumps(block, ensure_ascii=False, separators=(",", ":"), default=str)
    return gzip.compress(text.encode(), compresslevel=5, mtime=0)


def _tasks(lineage: Lineage, closest: Passages) -> list[Row]:
    pairs, markers = _by_task(lineage.pairs), _by_task(lineage.unresolved)
    return [
        {
            **_known(task, _OF_TASK),
            **_known(task, () if task.waiting else _OF_JUDGED_TASK),
            # The page gets passed on, and a path would tell of its maker's folders.
            "file": PurePath(task.file).name,
            "command": _explain_command(lineage.score, task.task_id),
            "citations": [
                *(_pair(pair, closest) for pair in pairs[task.task_id]),
                *map(_marker, markers[task.task_id], range(task.unresolved)),
            ],
        }
        for task in lineage.tasks
    ]


def _reports(lineage: Lineage, texts: dict[str, str]) -> list[list[Step]]:
    """In the order of the tasks, with citations numbered as `_tasks` lists them."""
    pairs, markers = _by_task(lineage.pairs), _by_task(lineage.unresolved)
    reports = []
    for task_id in (task.task_id for task in lineage.tasks):
        spans = [[Span(*place.values()) for place in pair.places] for pair in pairs[task_id]]
        spans += [[Span(marker.span_start, marker.span_end)] for marker in markers[task_id]]
        reports.append(marked_steps(masked(texts[task_id]), spans))
    return reports


def _pair(pair: TracedPair, closest: Passages) -> Row:
    named: Row = {"id": pair.pair_id, "outcome": outcome_of(pair), "domain": domain_of(pair)}
    if reason := reason_for(pair):
        named["reason"] = reason
    if lacks_figure(pair):
        named["lacks_figure"] = True
    if pair.evidence:
        named["evidence"] = plain_quote(pair.evidence)
    elif pair.text_id and (pair.text_id, pair.statement) in closest:
        named["closest"] = closest[pair.text_id, pair.statement]
    return named | _known(pair, _OF_PAIR)


def _marker(marker: Marker, number: int) -> Row:
    named = {"id": f"marker-{number + 1}", "outcome": UNRESOLVED}
    return named | _known(marker, ["statement", "cited_as"])


def _explain_command(score: Score, task_id: str) -> str | None:
    if not score.run_id:  # a check, which no home holds
        return None
    flags = score.key | {"task": task_id}
    return "fact explain " + " ".join(f"--{k}={shlex.quote(v)}" for k, v in flags.items())


def _by_task(rows: Iterable[OfTask]) -> defaultdict[str, list[OfTask]]:
    grouped = defaultdict(list)
    for row in rows:
        grouped[row.task_id].append(row)
    return grouped


def _known(row: object, names: Sequence[str]) -> Row:
    return {name: value for name in names if (value := getattr(row, name)) is not None}
