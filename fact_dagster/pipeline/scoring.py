"""The step `system_scores`: one row for each judge whose labels are current."""

from collections import Counter

from fact_dagster.method import RECORDED, Method
from fact_dagster.model import PAGE_STATUSES
from fact_dagster.pipeline.run import Run
from fact_dagster.pipeline.saver import Saver
from fact_dagster.score import rates
from fact_dagster.score.intervals import intervals
from fact_dagster.store.record_tables import MODEL_CALLS
from fact_dagster.store.schema import Row
from fact_dagster.store.step_tables import EXTRACTIONS, FETCHED_PAGES, JUDGE_LABELS, SYSTEM_SCORES
from fact_dagster.store.steps import JUDGE, SCORE, Freshness, Result


def score_step(run: Run, state: Freshness, saver: Saver) -> list[Result]:
    window = run.window.name
    return [
        Result(system, {SYSTEM_SCORES: [_score(run, system, method, judge)]}, judge=judge)
        for system, method in run.methods.items()
        for judge in state.judges(window, system)
        if not state.why_stale(window, system, JUDGE, judge)
        and state.is_due(window, system, SCORE, judge)
    ]


def _score(run: Run, system: str, method: Method, judge: str) -> Row:
    scope = run.scope([system])
    with run.home.reading() as db:
        reports = db.select(EXTRACTIONS, (), **scope)
        pages = db.select(FETCHED_PAGES, ["url", "status", "possibly_invented"], **scope)
        columns = ["task_id", "verdict", "partial", "model", "call_ids"]
        labels = db.select(JUDGE_LABELS, columns, judge=judge, **scope)
        call_ids = [call_id for row in (*reports, *labels) for call_id in row["call_ids"]]
        calls = db.select(MODEL_CALLS, ["input_tokens", "output_tokens"], call_id=call_ids)
    tasks = list(rates.tally_tasks(reports, labels).values())
    told = [label["partial"] is not None for label in labels if label["verdict"] == "supported"]
    can_tell_partial = all(told) and (bool(told) or judge != RECORDED)
    present = {report["task_id"] for report in reports}
    missing = [task_id for task_id in method.expected_tasks if task_id not in present]
    statuses = Counter(status for _, status in {(page["url"], page["status"]) for page in pages})
    row: Row = {
        "window": run.window.name,
        "system": system,
        "extractor": method.extractor_name,
        "fetcher": method.fetcher,
        "judge": judge,
        "c_acc": rates.c_acc(tasks),
        "c_acc_strict": rates.c_acc(tasks, strict=True) if can_tell_partial else None,
        "valid_rate": rates.valid_rate(tasks),
        "e_cit": rates.e_cit(tasks),
        "cited_share": rates.cited_share((r["prose_chars"], r["cited_chars"]) for r in reports),
        "tasks": len(tasks),
        "partial": sum(task.partial for task in tasks) if can_tell_partial else None,
        **{f"pages_{status}": statuses[status] for status in PAGE_STATUSES},
        "pages_possibly_invented": len({p["url"] for p in pages if p["possibly_invented"]}),
        "unextracted_tasks": sum(task.unextracted for task in tasks),
        "missing_tasks": missing,
        "judge_versions": sorted({r["model"] for r in labels if r["model"] and r["verdict"]}),
        "input_tokens": sum(call["input_tokens"] for call in calls),
        "output_tokens": sum(call["output_tokens"] for call in calls),
        "incomplete": rates.is_incomplete(tasks) or bool(missing),
        "stale": False,
    }
    for name in ("pairs", "supported", "unsupported", "unknown", "pending", "unresolved"):
        row[name] = sum(getattr(task, name) for task in tasks)
    for name, (low, high) in intervals(tasks).items():
        row[f"{name}_low"], row[f"{name}_high"] = low, high
    return row
