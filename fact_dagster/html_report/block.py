"""One system's reports and evidence, packed for the page's script to unpack when it is opened."""

import gzip
import json
import shlex
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import PurePath

from fact_dagster.html_report.breakdowns import domain_of
from fact_dagster.html_report.closest import Passages, closest_passages
from fact_dagster.html_report.markdown import Step, marked_steps
from fact_dagster.html_report.outcomes import UNRESOLVED, outcome_of
from fact_dagster.html_report.systems import SystemRows
from fact_dagster.model import Span
from fact_dagster.results.lineage import COUNTS, Lineage
from fact_dagster.results.quotes import without_link_targets
from fact_dagster.store.home import Home
from fact_dagster.store.schema import Row

_OF_TASK = ("task_id", "prompt", "topic", "language", "collected", "file_line", "accuracy")
_OF_PAIR = (
    *("statement", "url", "cited_as", "flag", "report_line", "page_status", "page_reason"),
    *("possibly_invented", "fetched_by", "fetched_at", "archived_at", "http_status", "final_url"),
    *("redirects", "probability", "evidence_found", "missing", "reason", "model"),
    *("cost", "extract_run", "fetch_run", "judge_run"),
)


def packed_block(home: Home, rows: SystemRows) -> bytes:
    """Gzipped JSON: `tasks` by judge, and their `reports`, which the judges share."""
    closest = closest_passages(home, (pair for one in rows.lineages for pair in one.pairs))
    block = {
        "tasks": {lineage.score["judge"]: _tasks(lineage, closest) for lineage in rows.lineages},
        "reports": _reports(rows.lineages[0], rows.texts) if rows.lineages else [],
    }
    text = json.dumps(block, ensure_ascii=False, separators=(",", ":"), default=str)
    return gzip.compress(text.encode(), compresslevel=5, mtime=0)


def _tasks(lineage: Lineage, closest: Passages) -> list[Row]:
    pairs, markers = _by_task(lineage.pairs), _by_task(lineage.unresolved)
    return [
        {
            **_known(task, [*_OF_TASK, *COUNTS, "waiting", "notes", "failure"]),
            # The page gets passed on, and a path would tell of its maker's folders.
            "file": PurePath(task["file"]).name,
            "command": _explain_command(lineage.score, task["task_id"]),
            "citations": [
                *(_pair(pair, closest) for pair in pairs[task["task_id"]]),
                *map(_marker, markers[task["task_id"]], range(task["unresolved"])),
            ],
        }
        for task in lineage.tasks
    ]


def _reports(lineage: Lineage, texts: dict[str, str]) -> list[list[Step]]:
    """In the order of the tasks, with citations numbered as `_tasks` lists them."""
    pairs, markers = _by_task(lineage.pairs), _by_task(lineage.unresolved)
    reports = []
    for task_id in (task["task_id"] for task in lineage.tasks):
        places = [pair["places"] for pair in pairs[task_id]] + [[m] for m in markers[task_id]]
        spans = [[Span(p["span_start"], p["span_end"]) for p in own] for own in places]
        reports.append(marked_steps(texts[task_id], spans))
    return reports


def _pair(pair: Row, closest: Passages) -> Row:
    named = {"id": pair["pair_id"], "outcome": outcome_of(pair), "domain": domain_of(pair)}
    if pair["evidence"]:
        named["evidence"] = without_link_targets(pair["evidence"])
    elif (pair["text_id"], pair["statement"]) in closest:
        named["closest"] = closest[pair["text_id"], pair["statement"]]
    return named | _known(pair, _OF_PAIR)


def _marker(marker: Row, number: int) -> Row:
    named = {"id": f"marker-{number + 1}", "outcome": UNRESOLVED}
    return named | _known(marker, ["statement", "cited_as"])


def _explain_command(score: Row, task_id: str) -> str:
    flags = {name: score[name] for name in ("window", "system", "judge")} | {"task": task_id}
    return "fact explain " + " ".join(f"--{k}={shlex.quote(v)}" for k, v in flags.items())


def _by_task(rows: Iterable[Row]) -> defaultdict[str, list[Row]]:
    grouped = defaultdict(list)
    for row in rows:
        grouped[row["task_id"]].append(row)
    return grouped


def _known(row: Row, names: Sequence[str]) -> Row:
    return {name: row[name] for name in names if row[name] is not None}
