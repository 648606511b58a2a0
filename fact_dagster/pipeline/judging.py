"""The step `judge_labels`: a verdict for each pair, reached once for each statement and page."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict

from fact_dagster.hashing import digest
from fact_dagster.method import RECORDED, Method, is_model
from fact_dagster.model import Judge, Label
from fact_dagster.pipeline.run import Run
from fact_dagster.pipeline.saver import Saver
from fact_dagster.store.pages import stream_texts
from fact_dagster.store.record_tables import KNOWN_VERDICTS
from fact_dagster.store.reports import recorded_of
from fact_dagster.store.schema import Row
from fact_dagster.store.step_tables import JUDGE_LABELS, RAW_REPORTS
from fact_dagster.store.steps import JUDGE, Freshness, Result
from fact_dagster.store.transaction import AMONG, among

# A label's fields, with `judged_in`, by the key of its statement and page.
Verdicts = dict[str, Row]


def judge_step(run: Run, state: Freshness, saver: Saver) -> list[Result]:
    window = run.window.name
    results = []
    for systems in run.alike(run.methods, lambda method: method.judge_name):
        method = run.methods[systems[0]]
        judge = None if method.judge == RECORDED else run.engines(method, saver).judge(method)
        engine = judge.identity if judge else ""
        due = [s for s in systems if state.is_due(window, s, JUDGE, method.judge_name, engine)]
        if judge and due:
            results += _judge(run, due, judge, saver)
        else:
            results += [_recorded(run, system) for system in due]
    for system, method in run.methods.items():
        for name in state.judges(window, system):
            if name != method.judge_name and state.why_stale(window, system, JUDGE, name):
                results += _carry_over(run, state, system, name)
    return results


def verdict_key(engine: str, statement: str, text_id: str) -> str:
    return digest(engine, statement, text_id)


def known_verdicts(run: Run, keys: Iterable[str]) -> Verdicts:
    with run.home.reading() as db:
        rows = db.select(KNOWN_VERDICTS, (), key=list(keys))
    return {row["key"]: json.loads(row["label"]) | {"judged_in": row["run_id"]} for row in rows}


def _judge(run: Run, systems: list[str], judge: Judge, saver: Saver) -> list[Result]:
    method = run.methods[systems[0]]
    pairs = _pairs(run, systems, judge.identity)
    verdicts = known_verdicts(run, (pair["key"] for pair in pairs if pair["key"]))
    # One item is one report's new statements on one page.
    todo: dict[str, dict[tuple[str, str], list[Row]]] = {}
    claimed = set(verdicts)
    for pair in pairs:
        if pair["key"] and pair["key"] not in claimed:
            claimed.add(pair["key"])
            report = (pair["system"], pair["task_id"])
            todo.setdefault(pair["text_id"], {}).setdefault(report, []).append(pair)

    def items() -> Iterator[tuple[list[Row], str]]:
        for text_id, text in stream_texts(run.home, todo):
            for asked in todo[text_id].values():
                yield asked, text

    def judge_item(item: tuple[list[Row], str]) -> None:
        asked, text = item
        labels = judge.judge([pair["statement"] for pair in asked], text)
        for pair, label in zip(asked, labels, strict=True):
            fields = asdict(label)
            verdicts[pair["key"]] = fields | {"judged_in": run.run_id}
            if label.verdict is not None:
                row = {"key": pair["key"], "label": json.dumps(fields, ensure_ascii=False)}
                saver.add({KNOWN_VERDICTS: row | {"run_id": run.run_id}})

    run.work_through(
        f"Judging pages ({method.judge_name})",
        judge_item,
        items(),
        total=sum(map(len, todo.values())),
        in_flight=run.concurrency if is_model(method.judge) else run.workers.busy_items,
        saver=saver,
    )
    return [_result(run, s, method.judge_name, judge.identity, pairs, verdicts) for s in systems]


def _carry_over(run: Run, state: Freshness, system: str, judge: str) -> list[Result]:
    """Bring an earlier judge's labels up to date where that takes no new verdict."""
    record = state.record(run.window.name, system, JUDGE, judge) or {}
    if judge == RECORDED:
        if _has_own_verdicts(run, system, run.methods[system]):
            return [_recorded(run, system)]
    elif record["code_version"] == JUDGE.code_version:
        pairs = _pairs(run, [system], record["engine"])
        keys = {pair["key"] for pair in pairs if pair["key"]}
        verdicts = known_verdicts(run, keys)
        if keys == verdicts.keys():
            return [_result(run, system, judge, record["engine"], pairs, verdicts)]
    # Its score stays, marked stale; its labels may be of pairs that are gone.
    with run.home.writing() as db:
        db.delete(JUDGE_LABELS, window=run.window.name, system=system, judge=judge)
    return []


def _has_own_verdicts(run: Run, system: str, method: Method) -> bool:
    with run.home.reading() as db:
        reports = db.select(RAW_REPORTS, ["recorded_stage", "page_sets"], **run.scope([system]))
    return (method.extractor, method.fetcher) == (RECORDED, RECORDED) and all(
        report["recorded_stage"] == "validated" and len(report["page_sets"]) <= 1
        for report in reports
    )


def _recorded(run: Run, system: str) -> Result:
    with run.home.reading() as db:
        reports = db.select(RAW_REPORTS, ["task_id", "recorded_pairs"], **run.scope([system]))
    carried = {r["task_id"]: recorded.pairs for r in reports if (recorded := recorded_of(r))}
    rows = []
    for pair in _pairs(run, [system], ""):
        said = carried[pair["task_id"]][pair["position"]]
        reason = None if said.verdict else said.error or "no verdict was recorded"
        label = asdict(Label(said.verdict, said.partial, reason=reason)) | {"judged_in": run.run_id}
        rows.append(_label_row(pair, RECORDED, label))
    return Result(system, {JUDGE_LABELS: rows}, judge=RECORDED)


def _pairs(run: Run, systems: list[str], engine: str) -> list[Row]:
    """Each with its page; `key` is None where the page is not usable."""
    with run.home.reading() as db:
        pairs = db.rows(
            'SELECT "window", system, task_id, pair_id, position, statement, status, '
            "reason, text_id FROM extracted_pairs "
            'JOIN fetched_pages USING ("window", system, task_id, url) '
            f'WHERE "window" = ? AND system {AMONG} ORDER BY system, task_id, position',
            run.window.name,
            among(systems),
        )
    for pair in pairs:
        pair["key"] = pair["text_id"] and verdict_key(engine, pair["statement"], pair["text_id"])
    return pairs


def _result(
    run: Run, system: str, judge: str, engine: str, pairs: list[Row], verdicts: Verdicts
) -> Result:
    result = Result(system, {JUDGE_LABELS: []}, judge=judge, engine=engine)
    for pair in pairs:
        if pair["system"] != system:
            continue
        if pair["key"]:
            label = verdicts[pair["key"]]
            result.retry |= label["verdict"] is None
        else:
            label = asdict(_without_page(pair)) | {"judged_in": run.run_id}
        result.rows[JUDGE_LABELS].append(_label_row(pair, judge, label))
    return result


def _without_page(pair: Row) -> Label:
    if pair["status"] == "not_fetched":
        return Label(None, reason=f"the page was not fetched: {pair['reason']}")
    return Label("unknown", reason=f"the page is {pair['status']}: {pair['reason']}")


def _label_row(pair: Row, judge: str, label: Row) -> Row:
    row = pair | label | {"judge": judge}
    return {name: row[name] for name in JUDGE_LABELS.names if name != "run_id"}
