"""How far two scores on the same tasks are apart, with a paired interval."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from fact_dagster.score.intervals import intervals, middle_95, resampled
from fact_dagster.score.rates import Tally, c_acc, valid_rate

_RATES: dict[str, Callable[[Sequence[Tally]], float | None]] = {
    "c_acc": c_acc,
    "valid_rate": valid_rate,
}


@dataclass(frozen=True)
class Difference:
    a: float | None
    b: float | None
    difference: float | None  # b - a
    low: float | None
    high: float | None


def paired_differences(a: Sequence[Tally], b: Sequence[Tally]) -> dict[str, Difference]:
    """By rate. `a[n]` and `b[n]` are one task, and each resample draws them together.

    A difference has an interval only where both of its rates have one.
    """
    own = intervals(a), intervals(b)
    draws = resampled(a), resampled(b)
    found = {}
    for name, rate in _RATES.items():
        before, after = rate(a), rate(b)
        difference = None if before is None or after is None else round(after - before, 12)
        has_interval = all(side[name][0] is not None for side in own)
        ends = middle_95(draws[1][name] - draws[0][name]) if has_interval else (None, None)
        found[name] = Difference(before, after, difference, *ends)
    return found
