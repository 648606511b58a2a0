"""A collection from start to end, up to the run that adds its reports to the window."""

import json
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from fact_dagster.choosing import with_default_judge
from fact_dagster.collect.asking import Asking
from fact_dagster.collect.caps import keep_caps
from fact_dagster.collect.order import Order
from fact_dagster.collect.placing import forget_placing, keep_placing
from fact_dagster.collect.plan import Plan, plan_collection
from fact_dagster.collect.records import REPORTS_FILE, report_line
from fact_dagster.collect.spending import Tally, cost_of, tokens_of
from fact_dagster.collect.summary import Summary, summarize, summary_lines
from fact_dagster.collect.systems import Api
from fact_dagster.errors import InputError
from fact_dagster.methods import Method, open_extractor, open_fetcher, open_judge
from fact_dagster.options import Options
from fact_dagster.store.home import Home
from fact_dagster.store.methods import load_methods
from fact_dagster.work import Observer

_TASKS_FILE = "tasks.jsonl"


@dataclass(frozen=True)
class Collected:
    summary: Summary
    adding: Options | None  # of the run that adds the reports; None if there are none
    is_free_to_score: bool  # if not, that run must end once they are added


@dataclass(frozen=True)
class Forecast:
    window: str
    system: str
    tasks: int
    reports: int
    running: int
    to_ask: int
    # Of those two, from this system's finished tasks; None if it has none, or no price.
    expected_tokens: int | None
    expected_cost: float | None


@contextmanager
def collecting(home: Home, order: Order, observer: Observer) -> Iterator[Collected]:
    """The caller adds the reports inside the block, while no other collection can change them.

    A fault that stopped the asking is raised afterwards, so that what was paid for is added.
    """
    plan = plan_collection(home, order)
    for obstacle in plan.obstacles():
        raise InputError(obstacle)
    with home.writing():
        pass  # a home that cannot be written is refused before anything is spent
    waiting = f"Waiting for another collection of {order.system} to end."
    with home.lock(plan.journal.lock_name, lambda: observer.say(waiting)):
        plan.read_journal()
        for obstacle in plan.obstacles():
            raise InputError(obstacle)
        for note in plan.notes():
            observer.say(note)
        keep_placing(plan.journal, plan.order.options)
        keep_caps(plan.journal, order)
        cost_before = Tally.of(plan.journal.attempts, cost_of).known
        asking = Asking(plan, observer)
        asking.run()
        summary = summarize(plan, asking.not_asked)
        for line in summary_lines(plan, summary, cost_before):
            observer.say(line)
        adding = _write_files(plan) if summary.reports else None
        yield Collected(summary, adding, _is_free_to_score(home, plan, observer))
        if adding:
            forget_placing(plan.journal)
    if asking.stopped_by:
        raise asking.stopped_by


def forecast(home: Home, order: Order, observer: Observer) -> Forecast:
    """Changes nothing."""
    plan = plan_collection(home, order)
    for note in (*plan.notes(), *(f"Before a real run: {each}" for each in plan.obstacles())):
        observer.say(note)
    running, to_ask = len(plan.jobs()), len(plan.to_ask())
    if outside := plan.outside_window():
        observer.say(f"No task will be asked: {outside}.")
        to_ask = 0
    done = [a for a in plan.with_report().values() if isinstance(plan.system, Api)]
    usual = (Tally.of(done, measure).usual for measure in (tokens_of, cost_of))
    left = running + to_ask
    tokens, cost = (None if each is None and left else (each or 0.0) * left for each in usual)
    return Forecast(
        window=plan.window.name,
        system=order.system,
        tasks=len(plan.tasks),
        reports=len(plan.with_report()),
        running=running,
        to_ask=to_ask,
        expected_tokens=None if tokens is None else round(tokens),
        expected_cost=None if cost is None else round(cost, 9),
    )


def _write_files(plan: Plan) -> Options:
    """With a copy of the task list, since the user's may have changed in the hours since."""
    done = plan.with_report().values()
    reports = "".join(report_line(a, plan.system.finished(a).reply) for a in done)
    tasks = "".join(json.dumps(vars(task)) + "\n" for task in plan.tasks.values())
    return replace(
        plan.order.options,
        files=(str(plan.journal.write(REPORTS_FILE, reports)),),
        tasks=str(plan.journal.write(_TASKS_FILE, tasks)),
    )


def _is_free_to_score(home: Home, plan: Plan, observer: Observer) -> bool:
    window, system = plan.window.name, plan.order.system
    with home.reading() as db:
        method = load_methods(db).get((window, system))
    method = method or with_default_judge(Method(), plan.network.env)
    parts = {setup.label: open_fetcher(setup) for setup in method.fetchers}.items()
    paid = [label for label, part in parts if part.paid]
    paid += [method.extractor.label] * open_extractor(method.extractor).paid
    paid += [method.judge.label] * open_judge(method.judge).paid
    if paid:
        observer.say(
            f"{system} is not scored now, since {' and '.join(dict.fromkeys(paid))} may cost "
            f"money. To score it: fact run --system {shlex.quote(system)} --window {window}"
        )
    return not paid
