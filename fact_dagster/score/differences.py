"""How far two scores on the same tasks are apart, and how often two judges agree."""

from collections import Counter
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass

from fact_dagster.score.intervals import has_interval, middle_95, resampled
from fact_dagster.score.rates import DECIDED, RATES, Tally, rates_of
from fact_dagster.wilson import has_no_width, wilson


@dataclass(frozen=True)
class Difference:
    a: float | None
    b: float | None
    difference: float | None  # b - a
    low: float | None
    high: float | None


def paired_differences(
    a: Sequence[Tally],
    b: Sequence[Tally],
    untold_in_a: Container[str] = (),
    untold_in_b: Container[str] = (),
) -> dict[str, Difference]:
    """By rate. `a[n]` and `b[n]` are one task, and each resample draws them together.

    A difference has an interval only where both of its rates have one.
    """
    own = rates_of(a, untold_in_a), rates_of(b, untold_in_b)
    draws = resampled(a), resampled(b)
    found = {}
    for name in RATES:
        before, after = own[0][name], own[1][name]
        difference = None if before is None or after is None else round(after - before, 12)
        has_ends = difference is not None and has_interval(name, a) and has_interval(name, b)
        ends = middle_95(draws[1][name] - draws[0][name]) if has_ends else (None, None)
        if difference is not None and has_no_width(*ends):
            ends = _around_a_steady_change(name, difference, a, b)
        found[name] = Difference(before, after, difference, *ends)
    return found


def _around_a_steady_change(
    rate: str, change: float, a: Sequence[Tally], b: Sequence[Tally]
) -> tuple[float, float]:
    """Wilson's, for the share of pairs that changed. As the tasks do, it excludes 0 if any did."""
    items = max(sum(_items_behind(rate, task) for task in side) for side in (a, b)) or len(a)
    scale = items / len(a) if rate == "e_cit" else 1
    low, high = (scale * end for end in wilson(min(1.0, abs(change) / scale), items))
    return (low, high) if change > 0 else (-high, -low if change else high)


def _items_behind(rate: str, task: Tally) -> int:
    if rate == "unresolved_rate":
        return task.citations
    if rate == "cited_share":
        return task.pairs
    return task.judged if rate in ("c_acc", "c_acc_strict", "e_cit") else task.decided


def agreement(verdicts: Iterable[tuple[str | None, str | None]]) -> dict[str, float | None]:
    """Over the pairs that both decided: `unknown` comes from the page, and would pad the figure.

    Cohen's kappa is null when both judges give one and the same verdict throughout.
    """
    cells = Counter(verdicts)
    both, only_a, only_b, neither = (cells[a, b] for a in DECIDED for b in DECIDED)
    pairs, same = both + only_a + only_b + neither, both + neither
    by_chance = (both + only_a) * (both + only_b) + (neither + only_a) * (neither + only_b)
    room = pairs * pairs - by_chance
    return {
        "pairs": pairs,
        "agreement": same / pairs if pairs else None,
        "kappa": (same * pairs - by_chance) / room if room else None,
        "both_supported": both,
        "only_a_supported": only_a,
        "only_b_supported": only_b,
        "neither_supported": neither,
    }
