"""The order in which a system's pairs are drawn. A sample of N is its first N."""

from collections import deque
from collections.abc import Mapping
from fractions import Fraction
from typing import Literal

from fact_dagster.hashing import digest

StratumName = Literal["unsupported", "supported", "undecided"]
STRATA: tuple[StratumName, ...] = ("unsupported", "supported", "undecided")
LEAST_UNSUPPORTED_SHARE = Fraction(1, 4)
_STRATUM_OF: dict[str | None, StratumName] = {name: name for name in STRATA}


def stratum_of(verdict: str | None) -> StratumName:
    return _STRATUM_OF.get(verdict, "undecided")


def drawing_order(strata: Mapping[str, StratumName], seed: int) -> list[str]:
    """From each pair's stratum, by pair id.

    A pair's random key depends on the seed and its id alone, so a population that has changed a
    little gives nearly the same sample, and most of its labels can be used again.
    """
    queues: dict[StratumName, deque[str]] = {name: deque() for name in STRATA}
    for pair_id in sorted(strata, key=lambda pair_id: digest("draw", seed, pair_id)):
        queues[strata[pair_id]].append(pair_id)
    sizes = {name: len(queue) for name, queue in queues.items()}
    return [queues[name].popleft() for name in turns(sizes)]


def turns(sizes: Mapping[StratumName, int]) -> list[StratumName]:
    """Which stratum each draw comes from.

    Each has one draw first, since a stratum without labels leaves no estimate. From then on
    unsupported verdicts keep a quarter of the sample, or their share if that is more, and the
    other strata divide the rest by size.
    """
    total = sum(sizes.values())
    order = [name for name in STRATA if sizes.get(name)]
    drawn = dict.fromkeys(order, 1)
    share = max(LEAST_UNSUPPORTED_SHARE, Fraction(sizes.get("unsupported", 0), total or 1))
    for number in range(len(order) + 1, total + 1):
        left = [name for name in drawn if drawn[name] < sizes[name]]
        others = [name for name in left if name != "unsupported"]
        if not others or ("unsupported" in left and drawn["unsupported"] < share * number):
            order.append("unsupported")
        else:
            order.append(min(others, key=lambda name: (drawn[name] + 0.5) / sizes[name]))
        drawn[order[-1]] += 1
    return order
