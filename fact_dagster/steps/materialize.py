"""Carry out one step: refuse a stale upstream, do what is due, check it and commit it."""

from functools import cache, partial

from fact_dagster.errors import InputError, StaleError
from fact_dagster.quality.check import Subject, failure_rows, failures_of, findings
from fact_dagster.running.run import Run
from fact_dagster.running.saver import Saver
from fact_dagster.steps.commit import ALL_STEPS, commit_step, mark_stale_scores
from fact_dagster.steps.reports import REPORTS
from fact_dagster.steps.step import Result, Step
from fact_dagster.store.freshness import Freshness, StoredStep, replace_failures
from fact_dagster.store.methods import save_method
from fact_dagster.store.schema import Row, Table


def materialize(run: Run, step: Step) -> list[Result]:
    """What was committed; a system whose rows were current is not among it."""
    window = run.window.name
    if not (run.intake.reports or run.has_saved_methods):  # with reports, their commit saves it
        with run.home.writing() as db:
            for system, method in run.methods.items():
                save_method(db, window, system, method)
                mark_stale_scores(db, window, system)
        run.has_saved_methods = True
    with run.home.reading() as db:
        so_far = ALL_STEPS[: ALL_STEPS.index(step) + 1]
        state = Freshness(db, [s for s in so_far if s.name not in run.done], **run.scope())
    if step.before:
        _refuse_stale(run, state, step.before)
    with Saver(run.home) as run.saver:
        results = step.work(run, state)
    _check(run, step, results)
    for result in results:
        with run.home.writing() as db:
            if step is REPORTS:
                save_method(db, window, result.system, run.methods[result.system])
            commit_step(db, window, step, result, run.run_id)
    run.done.add(step.name)
    _check_across_systems(run, step)
    return results


def _refuse_stale(run: Run, state: Freshness, upstream: StoredStep) -> None:
    if run.intake.changes_reports and REPORTS.name not in run.done:
        raise InputError("To add files, tasks, pages or a date, materialize raw_reports too")
    for system, method in run.methods.items():
        if why := state.why_stale(run.window.name, system, upstream, method.judge.label):
            raise StaleError(
                f"The rows of {system} in {run.window.name} are stale: {why}. "
                "Materialize all the assets of the window."
            )


def _check(run: Run, step: Step, results: list[Result]) -> None:
    """Fill in each result's failures."""

    @cache
    def rows(table: Table) -> list[Row]:
        if table in step.tables:
            return [row for result in results for row in result.rows[table]]
        return run.home.light_rows(table, **run.scope(result.system for result in results))

    subject = Subject(run.window, rows, [(result.system, result.judge) for result in results])
    for check in step.checks if results else ():
        found = [] if check.across_systems else findings(check, subject)
        for result in results:
            own = [said for row, said in found if _may_be_of(row, result)]
            result.failures += failure_rows(check, own)


def _may_be_of(row: Row, result: Result) -> bool:
    """A row that has lost its system or judge counts against every result."""
    return row.get("system") in (None, result.system) and row.get("judge") in (None, result.judge)


def _check_across_systems(run: Run, step: Step) -> None:
    if checks := [check for check in step.checks if check.across_systems]:
        window = run.window.name
        failures = failures_of(
            checks, Subject(run.window, partial(run.home.light_rows, window=window))
        )
        with run.home.writing() as db:
            replace_failures(
                db, {"window": window, "system": "", "step": step.name, "judge": ""}, failures
            )
