"""Carry out one step: refuse a stale upstream, do what is due, check it and commit it."""

from collections.abc import Callable

from fact_dagster.checks.running import check_step, check_window
from fact_dagster.errors import InputError, StaleError
from fact_dagster.pipeline.extracting import extract_step
from fact_dagster.pipeline.fetching import fetch_step
from fact_dagster.pipeline.judging import judge_step
from fact_dagster.pipeline.reading import read_step
from fact_dagster.pipeline.run import Run
from fact_dagster.pipeline.saver import Saver
from fact_dagster.pipeline.scoring import score_step
from fact_dagster.store import steps
from fact_dagster.store.methods import save_method
from fact_dagster.store.steps import Freshness, Result, Step

_WORK: dict[Step, Callable[[Run, Freshness, Saver], list[Result]]] = {
    steps.READ: read_step,
    steps.EXTRACT: extract_step,
    steps.FETCH: fetch_step,
    steps.JUDGE: judge_step,
    steps.SCORE: score_step,
}


def materialize(run: Run, step: Step) -> list[Result]:
    """What was committed; a system whose rows were current is not among it."""
    window = run.window.name
    with run.home.reading() as db:
        state = Freshness(db, **run.scope())
    if step.before:
        _refuse_stale(run, state, step.before)
    with Saver(run.home) as saver:
        results = _WORK[step](run, state, saver)
    check_step(run.home, run.window, step, results)
    for result in results:
        with run.home.writing() as db:
            if step is steps.READ:
                save_method(db, window, result.system, run.methods[result.system])
            steps.commit_step(db, window, step, result, run.run_id)
    if step is steps.READ:
        run.has_read_reports = True
        check_window(run.home, run.window)
    return results


def _refuse_stale(run: Run, state: Freshness, upstream: Step) -> None:
    if run.intake.changes_reports and not run.has_read_reports:
        raise InputError("To add files, tasks, pages or a date, materialize raw_reports too")
    for system, method in run.methods.items():
        if why := state.why_stale(run.window.name, system, upstream, method.judge_name):
            raise StaleError(
                f"The rows of {system} in {run.window.name} are stale: {why}. "
                "Materialize all the assets of the window."
            )
