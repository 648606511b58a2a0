"""Where a collection stands, as every face tells it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from fact_dagster.collect.plan import Plan
from fact_dagster.collect.spending import Tally, cost_of, spent_in_words, tokens_of
from fact_dagster.collect.systems import Api
from fact_dagster.llm.names import is_same_model
from fact_dagster.text.money import dollars
from fact_dagster.text.phrases import counted, listed


@dataclass(frozen=True)
class Summary:
    """Of all runs so far."""

    window: str
    system: str
    tasks: int
    reports: int
    missing: dict[str, str]  # why, by task
    unanswered_starts: list[str]  # a task for each
    tokens: int | None
    cost: float | None  # None if any part of it is unknown


def summarize(plan: Plan, not_asked: Mapping[str, str] = {}) -> Summary:
    done, latest, attempts = plan.with_report(), plan.journal.latest(), plan.journal.attempts
    causes = {task_id: attempt.failure for task_id, attempt in latest.items()}
    causes |= {task_id: f"not asked, since {why}" for task_id, why in not_asked.items()}
    causes |= {a.task_id: a.failure or "its job was running" for a in plan.jobs()}
    tokens, cost = Tally.of(attempts, tokens_of), Tally.of(attempts, cost_of)
    is_paid = isinstance(plan.system, Api)
    return Summary(
        window=plan.window.name,
        system=plan.order.system,
        tasks=len(plan.tasks),
        reports=len(done),
        missing={t: causes.get(t) or "not asked yet" for t in plan.tasks if t not in done},
        unanswered_starts=[a.task_id for a in attempts for _ in range(a.unanswered)]
        + [a.task_id for a in attempts if a.awaits_answer],
        tokens=int(tokens.known) if is_paid and not tokens.unknown else None,
        cost=round(cost.known, 9) if is_paid and not cost.unknown else None,
    )


def summary_lines(plan: Plan, summary: Summary, cost_before: float) -> Iterator[str]:
    name, system = summary.system, plan.system
    spent = f"; {spent_in_words(plan.journal.attempts)}" * isinstance(system, Api)
    yield f"{name}: {summary.reports:,} of {counted(summary.tasks, 'task')} collected{spent}."
    if cost_before:
        now = round(Tally.of(plan.journal.attempts, cost_of).known - cost_before, 9)
        yield f"This run added {dollars(now)} to that."
    for cause, tasks in _by_value(summary.missing).items():
        yield f"No report for task {listed(tasks, 20)}: {cause}"
    if starts := summary.unanswered_starts:
        yield (
            f"Warning: {counted(len(starts), 'start')} had no answer, and may be billed: task "
            f"{listed(list(dict.fromkeys(starts)), len(starts))}."
        )
    done = plan.with_report()
    doubts = {task: doubt for task, a in done.items() if (doubt := system.finished(a).doubt)}
    for doubt, tasks in _by_value(doubts).items():
        yield f"Warning: task {listed(tasks)} {doubt}."
    models = Counter(a.answered_by for a in done.values() if a.answered_by)
    if isinstance(system, Api) and models:
        asked = system.vendor.priced_as
        is_rerouted = not system.vendor.routes and not all(is_same_model(asked, m) for m in models)
        counts = listed([f"{model} ({number:,})" for model, number in models.most_common()])
        warning = "Warning: " * (is_rerouted or len(models) > 1)
        if warning or system.vendor.routes:
            yield f"{warning}{system.name} was answered by {counts}."


def _by_value(by_task: Mapping[str, str]) -> dict[str, list[str]]:
    tasks = defaultdict(list)
    for task_id, value in by_task.items():
        tasks[value].append(task_id)
    return tasks
