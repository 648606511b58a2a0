"""The five steps: committing one, and telling whether its rows are still current."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from fact_dagster.errors import InputError
from fact_dagster.hashing import digest
from fact_dagster.method import Method
from fact_dagster.store import step_tables as tables
from fact_dagster.store.methods import load_methods
from fact_dagster.store.record_tables import CHECK_FAILURES, METHODS, STEPS
from fact_dagster.store.schema import Row, Table
from fact_dagster.store.transaction import Transaction, now, quoted, where_clause


@dataclass(frozen=True)
class Step:
    tables: tuple[Table, ...]  # the first is the asset's own
    before: "Step | None"
    # Raise it with any change that can alter the step's rows: stored ones then go stale.
    code_version: int

    @property
    def name(self) -> str:
        return self.tables[0].name

    @property
    def per_judge(self) -> bool:
        return "judge" in self.tables[0].names


READ = Step((tables.RAW_REPORTS,), None, 1)
EXTRACT = Step((tables.EXTRACTED_PAIRS, tables.EXTRACTIONS, tables.UNRESOLVED_MARKERS), READ, 1)
FETCH = Step((tables.FETCHED_PAGES,), EXTRACT, 1)
JUDGE = Step((tables.JUDGE_LABELS,), FETCH, 1)
SCORE = Step((tables.SYSTEM_SCORES,), JUDGE, 1)
ALL_STEPS = (READ, EXTRACT, FETCH, JUDGE, SCORE)


@dataclass
class Result:
    """What one step made for one system (and judge), ready to be checked and committed."""

    system: str
    rows: dict[Table, list[Row]]
    judge: str = ""
    engine: str = ""
    retry: bool = False
    failures: list[Row] = field(default_factory=list)  # of `check_failures`


def _settings(step: Step, method: Method) -> str:
    # A judge's settings are in its name, which is part of the step's key.
    wanted = {
        EXTRACT: method.extractor_name,
        FETCH: method.fetcher,
        SCORE: digest(method.expected_tasks),
    }
    return wanted.get(step, "")


def _fingerprint(record: Row) -> str:
    return digest(*(record[k] for k in ("upstream", "settings", "code_version", "content")))


def _contents(db: Transaction, step: Step, **match: object) -> dict[tuple[str, str, str], str]:
    """A hash of the stored rows, whatever their order, by (window, system, judge)."""
    where, parameters = where_clause(match)
    judge = "judge" if step.per_judge else "''"
    sums: dict[tuple[str, str, str], list[object]] = {}
    for table in step.tables:
        columns = quoted(column.name for column in table.columns if not column.provenance)
        for row in db.rows(
            f'SELECT "window", system, {judge} AS judge, sum(CAST('
            f"'0x' || md5(json_array({columns})::VARCHAR)[:15] AS BIGINT)) AS total "
            f"FROM {table.name} WHERE {where} GROUP BY ALL",
            *parameters,
        ):
            key = (row["window"], row["system"], row["judge"])
            sums.setdefault(key, []).append((table.name, row["total"]))
    return {key: digest(parts) for key, parts in sums.items()}


class Freshness:
    """Which rows are current, as of one transaction. `match` narrows it by window or system."""

    def __init__(self, db: Transaction, *, reread_rows: bool = True, **match: object) -> None:
        self.methods = load_methods(db, **match)
        self._records = {
            (row["window"], row["system"], row["step"], row["judge"]): row
            for row in db.select(STEPS, (), **match)
        }
        self._contents = {s: _contents(db, s, **match) for s in ALL_STEPS if reread_rows}

    def record(self, window: str, system: str, step: Step, judge: str = "") -> Row | None:
        return self._records.get((window, system, step.name, judge if step.per_judge else ""))

    def judges(self, window: str, system: str) -> list[str]:
        return [key[3] for key in self._records if key[:3] == (window, system, JUDGE.name)]

    def why_stale(self, window: str, system: str, step: Step, judge: str = "") -> str | None:
        """The first thing that is wrong, from the reports down to this step."""
        upstream = ""
        if step.before:
            if why := self.why_stale(window, system, step.before, judge):
                return why
            upstream = _fingerprint(self.record(window, system, step.before, judge) or {})
        record = self.record(window, system, step, judge)
        if record is None:
            return f"{step.name} has not been materialized"
        if not record["passed"]:
            return f"{step.name} failed a blocking check"
        if step.before and record["upstream"] != upstream:
            return f"{step.before.name} has changed since {step.name} was made"
        if record["settings"] != _settings(step, self.methods[window, system]):
            return f"the method has changed since {step.name} was made"
        if record["code_version"] != step.code_version:
            return f"{step.name} was made by another version of fact-dagster"
        if self._contents:
            content = self._contents[step].get((window, system, record["judge"]), "")
            if content != record["content"]:
                return f"the rows of {step.name} have changed since they were made"
        return None

    def is_due(
        self, window: str, system: str, step: Step, judge: str = "", engine: str = ""
    ) -> bool:
        record = self.record(window, system, step, judge)
        if record is None or record["retry"] or record["engine"] != engine:
            return True
        return self.why_stale(window, system, step, judge) is not None


def commit_step(db: Transaction, window: str, step: Step, result: Result, run_id: str) -> None:
    """Replace a system's rows, with their fingerprint and check results."""
    scope = {"window": window, "system": result.system}
    judged = {"judge": result.judge} if step.per_judge else {}
    for table in step.tables:
        db.delete(table, **scope, **judged)
        db.insert(table, ({**row, "run_id": run_id} for row in result.rows[table]))
    state = Freshness(db, reread_rows=False, **scope)
    before = step.before and state.record(window, result.system, step.before, result.judge)
    content = _contents(db, step, **scope).get((window, result.system, result.judge), "")
    key = {**scope, "step": step.name, "judge": result.judge}
    db.delete(STEPS, **key)
    record = {
        "upstream": _fingerprint(before) if before else "",
        "settings": _settings(step, state.methods[window, result.system]),
        "code_version": step.code_version,
        "engine": result.engine,
        "content": content,
        "passed": not any(failure["blocking"] for failure in result.failures),
        "retry": result.retry,
        "committed_at": now(),
        "run_id": run_id,
    }
    db.insert(STEPS, [key | record])
    replace_failures(db, key, result.failures)
    mark_stale_scores(db, window, result.system)


def replace_failures(db: Transaction, key: Mapping[str, str], failures: Sequence[Row]) -> None:
    db.delete(CHECK_FAILURES, **key)
    db.insert(CHECK_FAILURES, [{**failure, **key} for failure in failures])


def mark_stale_scores(db: Transaction, window: str, system: str) -> None:
    """Keep `system_scores.stale` true to the steps, for those who read the table with SQL."""
    scores = db.select(tables.SYSTEM_SCORES, ["judge", "stale"], window=window, system=system)
    if not scores:
        return
    state = Freshness(db, reread_rows=False, window=window, system=system)
    for score in scores:
        stale = state.why_stale(window, system, SCORE, score["judge"]) is not None
        if stale != score["stale"]:
            db.execute(
                "UPDATE system_scores SET stale = ? "
                'WHERE "window" = ? AND system = ? AND judge = ?',
                *(stale, window, system, score["judge"]),
            )


def remove_system(db: Transaction, window: str, system: str) -> None:
    """Snapshots, model calls and the audit's records stay."""
    for table in (*tables.STEP_TABLES, STEPS, CHECK_FAILURES, METHODS):
        db.delete(table, window=window, system=system)


def remove_judge(db: Transaction, window: str, system: str, judge: str) -> None:
    state = Freshness(db, reread_rows=False, window=window, system=system)
    if judge not in state.judges(window, system):
        raise InputError(f"{system} has no judge named '{judge}'")
    if judge == state.methods[window, system].judge_name:
        raise InputError(f"{judge} is the judge that {system} uses now; run another one first")
    for table in (tables.JUDGE_LABELS, tables.SYSTEM_SCORES, STEPS, CHECK_FAILURES):
        db.delete(table, window=window, system=system, judge=judge)
