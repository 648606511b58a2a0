"""A score as the release's four stage files, its `fact_result.txt`, and a `method.json`."""

import json
import os
import re
from collections import defaultdict
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path

from fact_dagster.errors import InputError
from fact_dagster.method import RECORDED
from fact_dagster.model import STAGES, Stage
from fact_dagster.results.output import replacing
from fact_dagster.store import step_tables as tables
from fact_dagster.store.pages import load_texts
from fact_dagster.store.record_tables import SNAPSHOTS, STEPS
from fact_dagster.store.schema import Row, Table
from fact_dagster.store.steps import ALL_STEPS, JUDGE
from fact_dagster.store.transaction import Transaction
from fact_dagster.store.windows import find_window

METHOD_FILE = "method.json"


def export_release(db: Transaction, score: Row, folder: Path) -> list[Path]:
    stages = {stage: folder / f"{stage}.jsonl" for stage in STAGES}
    if not os.path.exists(folder / METHOD_FILE) and any(map(os.path.exists, stages.values())):  # noqa: PTH110
        cause = "holds stage files that `fact export` did not write; choose another folder"
        raise InputError.at(folder, None, cause)
    rows = _Rows(db, score)
    method = json.dumps(describe_method(db, score), ensure_ascii=False, indent=2) + "\n"
    summaries = {
        folder / "fact_result.txt": _result(score, cited_tasks=len(rows.pairs)),
        folder / METHOD_FILE: method,
    }
    # No file takes its place until all are written and closed.
    with ExitStack() as stack:
        for stage, file in stages.items():
            part = stack.enter_context(replacing(file))
            with part.open("w", encoding="utf-8", newline="\n") as stream:
                for report in rows.reports:
                    stream.write(json.dumps(rows.record(report, stage), ensure_ascii=False) + "\n")
        for file, text in summaries.items():
            stack.enter_context(replacing(file)).write_bytes(text.encode())
    return [*stages.values(), *summaries]


def describe_method(db: Transaction, score: Row) -> Row:
    """What `method.json` holds: enough to tell whether another score was made the same way."""
    key = {name: score[name] for name in ("window", "system", "judge")}
    [judging] = db.select(STEPS, ["engine"], step=JUDGE.name, **key)
    window = find_window(db, score["window"])
    return {
        "made_by": f"fact-dagster {version('fact-dagster')}",
        **{name: score[name] for name in ("window", "system", "extractor", "fetcher", "judge")},
        "window_days": [day and day.isoformat() for day in (window.starts, window.ends)],
        "judge_identity": judging["engine"],
        "code_versions": {step.name: step.code_version for step in ALL_STEPS},
        "score": score,
    }


class _Rows:
    def __init__(self, db: Transaction, score: Row) -> None:
        scope = {"window": score["window"], "system": score["system"]}

        def by_task(table: Table) -> dict[str, list[Row]]:
            grouped = defaultdict(list)
            for row in db.select(table, (), **scope):
                grouped[row["task_id"]].append(row)
            return dict(grouped)

        self.reports = sorted(
            db.select(tables.RAW_REPORTS, (), **scope), key=lambda r: r["position"]
        )
        self.pairs = by_task(tables.EXTRACTED_PAIRS)
        self._unresolved = by_task(tables.UNRESOLVED_MARKERS)
        self._extractions = by_task(tables.EXTRACTIONS)
        labels = db.select(tables.JUDGE_LABELS, (), judge=score["judge"], **scope)
        self._labels = {label["pair_id"]: label for label in labels}
        pages = db.select(tables.FETCHED_PAGES, (), **scope)
        ids = [page["snapshot_id"] for page in pages if page["snapshot_id"]]
        snapshots = {row["snapshot_id"]: row for row in db.select(SNAPSHOTS, (), snapshot_id=ids)}
        texts = load_texts(db, (row["text_id"] for row in snapshots.values() if row["text_id"]))
        self._contents = {
            (page["task_id"], page["url"]): _content(snapshots.get(page["snapshot_id"]), texts)
            for page in pages
        }

    def record(self, report: Row, stage: Stage) -> Row:
        task_id = report["task_id"]
        number = int(task_id) if re.fullmatch("0|[1-9][0-9]{0,14}", task_id) else task_id
        record = {"id": number, "prompt": report["prompt"] or "", "article": report["text"]}
        record |= {name: report[name] for name in ("topic", "language") if report[name]}
        if failure := self._extractions[task_id][0]["failure"]:
            # An empty list would read back as a task that scores 0.
            return record | {"citations": f"extraction failed: {failure}"}
        by_url: dict[str, list[Row]] = {}
        for pair in self.pairs.get(task_id, []):
            by_url.setdefault(pair["url"], []).append(pair)
        numbers = {url: n for n, url in enumerate(by_url, 1)}
        record["citations"] = [
            {"fact": pair["statement"], "ref_idx": numbers[pair["url"]], "url": pair["url"]}
            for pair in self.pairs.get(task_id, [])
        ]
        if task_id in self._unresolved:
            names = ("statement", "cited_as", "span_start", "span_end")
            record["unresolved_markers"] = [
                {n: m[n] for n in names} for m in self._unresolved[task_id]
            ]
        if stage != "extracted":
            record["citations_deduped"] = {
                url: {
                    "facts": [pair["statement"] for pair in pairs],
                    "url_content": None
                    if stage == "deduplicated"
                    else self._contents[task_id, url],
                    **(
                        {"article_id": number, **self._verdicts(pairs)}
                        if stage == "validated"
                        else {}
                    ),
                }
                for url, pairs in by_url.items()
            }
        return record

    def _verdicts(self, pairs: list[Row]) -> Row:
        labels = [self._labels[pair["pair_id"]] for pair in pairs]
        results = [
            {"idx": index, "result": label["verdict"]}
            | ({} if label["partial"] is None else {"partial": label["partial"]})
            for index, label in enumerate(labels)
            if label["verdict"]
        ]
        return {"validate_res": results, "validate_error": None if results else labels[0]["reason"]}


def _content(snapshot: Row | None, texts: dict[str, str]) -> str | None:
    if snapshot is None:
        return None
    if snapshot["status"] == "ok" or snapshot["fetcher"] == RECORDED:
        return texts.get(snapshot["text_id"], "")
    return f"scrape failed: {snapshot['status']}: {snapshot['reason']}"


def _result(score: Row, cited_tasks: int) -> str:
    """The release divides by the tasks that have citations. `nan` stands for no measurement."""
    decided = score["supported"] + score["unsupported"]
    measured = cited_tasks and score["c_acc"] is not None
    lines = {
        "total_citations": decided / cited_tasks if measured else None,
        "total_valid_citations": score["supported"] / cited_tasks if measured else None,
        "valid_rate": score["valid_rate"],
    }
    return "".join(f"{name}: {'nan' if v is None else v}\n" for name, v in lines.items())
