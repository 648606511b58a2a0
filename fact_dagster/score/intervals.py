"""95% intervals by resampling tasks, since the pairs of one report are not independent."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fact_dagster.score.rates import ACCURACIES, RATES, Tally

RESAMPLES = 4000
SEED = 0
_BLOCK = 100  # resamples at a time

Floats = NDArray[np.float64]
Interval = tuple[float, float] | tuple[None, None]


def resampled(tasks: Sequence[Tally]) -> dict[str, Floats]:
    """Each rate in each resample; NaN where one has no denominator.

    The draws depend only on the number of tasks, so two lists in one order are resampled in pairs.
    """
    columns = np.array(
        [
            (
                task.supported / task.judged if task.judged else 0,
                task.full / task.judged if task.judged else 0,
                task.judged > 0,
                task.waiting,
                task.supported,
                task.full,
                task.contradicted,
                task.decided,
                task.cited_chars or 0,
                task.prose_chars,
                task.unresolved,
                task.citations,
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
    accuracy, strict, judged, waiting, supported, full, contradicted, decided = sums.T[:8]
    cited, prose, unresolved, citations = sums.T[8:]

    def mean(total: Floats) -> Floats:
        return (total + np.where(waiting > 0, waiting * total / judged, 0)) / len(tasks)

    with np.errstate(invalid="ignore", divide="ignore"):
        return {
            "c_acc": mean(accuracy),
            "c_acc_strict": mean(strict),
            "valid_rate": supported / decided,
            "valid_rate_strict": full / decided,
            "contradicted_rate": contradicted / decided,
            "unresolved_rate": unresolved / citations,
            "e_cit": supported / len(tasks),
            "cited_share": cited / prose,
        }


def middle_95(draws: Floats) -> Interval:
    known = draws[~np.isnan(draws)]
    if not len(known):
        return None, None
    low, high = np.percentile(known, [2.5, 97.5])
    return round(float(low), 12), round(float(high), 12)


def has_interval(rate: str, tasks: Sequence[Tally]) -> bool:
    """A rate that rests on a single task has none: it would have no width."""
    return RATES[rate].of(tasks) is not None and sum(map(RATES[rate].rests_on, tasks)) > 1


def intervals(tasks: Sequence[Tally]) -> dict[str, Interval]:
    """Of the two accuracies."""
    known = [rate for rate in ACCURACIES if has_interval(rate, tasks)]
    draws = resampled(sorted(tasks)) if known else {}  # the order of a file must not matter
    return {rate: middle_95(draws[rate]) if rate in known else (None, None) for rate in ACCURACIES}
