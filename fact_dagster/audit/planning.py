"""How many labels an aim takes."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Sequence

from fact_dagster.audit.estimates import Stratum, human_rate
from fact_dagster.audit.strata import StratumName, turns

PLANNING_DRAWS = 4000
ASSUMED_RIGHT = 0.8
_ASSUMED_SUPPORT: dict[StratumName, float] = {
    "supported": ASSUMED_RIGHT,
    "unsupported": 1 - ASSUMED_RIGHT,
    "undecided": 0.5,
}

System = Sequence[Stratum]


def size_for(systems: Sequence[System], is_enough: Callable[[list[Stratum]], bool]) -> int:
    """The sample size for each system that meets an aim, if further labels are like these.

    A stratum without labels is taken to be judged rightly `ASSUMED_RIGHT` of the time.
    """
    orders = [turns({stratum.name: stratum.size for stratum in system}) for system in systems]

    def meets_aim(size: int) -> bool:
        grown = []
        for system, order in zip(systems, orders, strict=True):
            drawn = Counter(order[:size])
            grown += [_or_assumed(stratum).grown_to(drawn[stratum.name]) for stratum in system]
        return is_enough(grown)

    return bisect_left(range(max(map(len, orders))), True, max(map(len, systems)), key=meets_aim)


def labels_lacking(system: System, size: int) -> int:
    """How many of a sample of that size have no label yet."""
    drawn = Counter(turns({stratum.name: stratum.size for stratum in system})[:size])
    return sum(max(drawn[stratum.name] - stratum.labelled, 0) for stratum in system)


def size_for_margin(system: System, margin: float) -> int:
    """The size at which the interval of the human rate is no wider than twice the margin."""

    def is_narrow(strata: list[Stratum]) -> bool:
        rate = human_rate(strata, draws=PLANNING_DRAWS)
        return rate is not None and rate.high - rate.low <= 2 * margin

    return size_for([system], is_narrow)


def _or_assumed(stratum: Stratum) -> Stratum:
    if stratum.labelled:
        return stratum
    support = _ASSUMED_SUPPORT[stratum.name]
    return Stratum(stratum.name, stratum.size, supported=support, unsupported=1 - support)
