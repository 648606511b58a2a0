"""95% intervals by resampling tasks, since the pairs of one report are not independent."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fact_dagster.score.rates import Tally, is_measurable

RESAMPLES = 4000
SEED = 0
_BLOCK = 100  # resamples at a time

Floats = NDArray[np.float64]
Interval = tuple[float, float] | tuple[None, None]


def resampled(tasks: Sequence[Tally]) -> dict[str, Floats]:
    """`c_acc` and `valid_rate` in each resample; NaN where one has no denominator.

    The draws depend only on the number of tasks, so two lists in one order are resampled in pairs.
    """
    columns = np.array(
        [
            (
                task.supported / task.judged if task.judged else 0,
                task.judged > 0,
                task.waiting,
                task.supported,
                task.supported + task.unsupported,
            )
            for task in tasks
        ],
        dtype=np.float64,
    )
    # NumPy promises the legacy generator's stream for good, so an upgrade moves no interval.
    random = np.random.RandomState(SEED)
    blocks = (
        random.randint(len(tasks), size=(_BLOCK, len(tasks))) for _ in range(RESAMPLES // _BLOCK)
    )
    sums = np.concatenate([columns[drawn].sum(1) for drawn in blocks])
    accuracy, judged, waiting, supported, decided = sums.T
    with np.errstate(invalid="ignore", divide="ignore"):
        stand_ins = np.where(waiting > 0, waiting * accuracy / judged, 0)
        return {"c_acc": (accuracy + stand_ins) / len(tasks), "valid_rate": supported / decided}


def middle_95(draws: Floats) -> Interval:
    known = draws[~np.isnan(draws)]
    if not len(known):
        return None, None
    low, high = np.percentile(known, [2.5, 97.5])
    return round(float(low), 12), round(float(high), 12)


def intervals(tasks: Sequence[Tally]) -> dict[str, Interval]:
    """A rate that rests on a single task has no interval: it would have no width."""
    found: dict[str, Interval] = {"c_acc": (None, None), "valid_rate": (None, None)}
    if len(tasks) > 1 and is_measurable(tasks):
        draws = resampled(sorted(tasks))  # the order of a file must not matter
        if sum(not task.waiting for task in tasks) > 1:
            found["c_acc"] = middle_95(draws["c_acc"])
        if sum(task.supported + task.unsupported > 0 for task in tasks) > 1:
            found["valid_rate"] = middle_95(draws["valid_rate"])
    return found
