"""Rates in a whole population, from the labelled pairs of its strata.

The point is the plain stratified estimate. For the interval, labelled pairs count as they are,
and each stratum's unlabelled ones are drawn many times from the Jeffreys posterior of its labels.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fact_dagster.audit.strata import StratumName

DRAWS = 10_000
JEFFREYS = 0.5

Floats = NDArray[np.float64]


class Rate(NamedTuple):
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Stratum:
    """Its size, and its labelled pairs by label. A split vote makes the counts fractional."""

    name: StratumName
    size: int
    supported: float = 0
    partial: float = 0
    unsupported: float = 0
    unusable: float = 0

    @property
    def labelled(self) -> int:
        return round(self.supported + self.partial + self.unsupported + self.unusable)

    def yes_and_no(self, strict: bool) -> tuple[float, float]:
        if strict:
            return self.supported, self.partial + self.unsupported
        return self.supported + self.partial, self.unsupported

    def grown_to(self, labelled: int) -> "Stratum":
        """As it would be with more labels in the same proportions."""
        times = max(labelled, self.labelled) / self.labelled
        return replace(
            self,
            supported=self.supported * times,
            partial=self.partial * times,
            unsupported=self.unsupported * times,
            unusable=self.unusable * times,
        )


def human_rate(strata: Sequence[Stratum], strict: bool = False, draws: int = DRAWS) -> Rate | None:
    """Supported pairs / pairs with a usable page. None if a stratum has no label."""
    if not _are_labelled(strata):
        return None
    yes, no = np.sum(_totals(strata, strict, draws), axis=0)
    return _ratio(yes, yes + no)


def judge_agreement(
    strata: Sequence[Stratum], draws: int = DRAWS
) -> tuple[Rate | None, Rate | None]:
    """The share of people's 'support' that the judge calls so, and of their 'not support'.

    The strata may be of several systems. Pairs on which the judge said neither do not count.
    """
    decided = [stratum for stratum in strata if stratum.name != "undecided"]
    if not _are_labelled(decided):
        return None, None
    totals = _totals(decided, False, draws)
    accepted = np.array([stratum.name == "supported" for stratum in decided])
    yes, no = totals.sum(axis=0)
    return _ratio(totals[accepted, 0].sum(0), yes), _ratio(totals[~accepted, 1].sum(0), no)


def seeded() -> np.random.RandomState:
    # NumPy promises the legacy generator's stream for good, so an upgrade moves no interval.
    return np.random.RandomState(0)


def with_interval(value: float, draws: Floats) -> Rate:
    """The ends are values that were drawn, and the point is never outside them."""
    low = np.quantile(draws, 0.025, method="lower")
    high = np.quantile(draws, 0.975, method="higher")
    return Rate(*(round(float(end), 12) for end in (value, min(low, value), max(high, value))))


def _are_labelled(strata: Sequence[Stratum]) -> bool:
    return bool(strata) and all(stratum.labelled for stratum in strata)


def _totals(strata: Sequence[Stratum], strict: bool, draws: int) -> Floats:
    """[stratum, yes or no, draw]: the pairs that people would call so. Draw 0 is the point."""
    random = seeded()
    totals = []
    for stratum in strata:
        # Strata of one verdict share one prior. Half a label for each of many systems would add
        # up to more errors than a good judge makes.
        prior = JEFFREYS * stratum.size / sum(s.size for s in strata if s.name == stratum.name)
        yes, no = stratum.yes_and_no(strict)
        usable_share = random.beta(yes + no + prior, stratum.unusable + prior, draws)
        usable = random.binomial(stratum.size - stratum.labelled, usable_share)
        more_yes = random.binomial(usable, random.beta(yes + prior, no + prior, draws))
        point = np.array([[yes], [no]]) * (stratum.size / stratum.labelled)
        totals.append(np.hstack([point, [yes + more_yes, no + usable - more_yes]]))
    return np.array(totals)


def _ratio(part: Floats, whole: Floats) -> Rate | None:
    if not whole[0]:
        return None
    return with_interval(part[0] / whole[0], part[1:] / whole[1:])
