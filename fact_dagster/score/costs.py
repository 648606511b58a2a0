"""Where the points between `c_acc` and 100% went."""

from collections.abc import Sequence

from fact_dagster.score.rates import Tally, is_measurable


def pair_costs(tasks: Sequence[Tally]) -> list[float | None]:
    """For each task, what `c_acc` would gain if one more of its judged pairs were supported."""
    judged = sum(task.judged > 0 for task in tasks)
    waiting = sum(task.waiting for task in tasks)
    # A waiting task stands at the judged tasks' mean, so it moves with each of them.
    return [(1 + waiting / judged) / t.judged / len(tasks) if t.judged else None for t in tasks]


def task_costs(tasks: Sequence[Tally]) -> list[float | None]:
    """What each task takes from `c_acc`. They add up to 1 - `c_acc`."""
    if not is_measurable(tasks):
        return [None] * len(tasks)
    return [
        each * (task.judged - task.supported) if each else (not task.waiting) / len(tasks)
        for task, each in zip(tasks, pair_costs(tasks), strict=True)
    ]
