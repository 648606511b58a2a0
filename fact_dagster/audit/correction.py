"""`c_acc` with people's labels in place of the judge's verdicts.

`c_acc` is a weighted sum over pairs, where a pair of a task with few pairs weighs more. The
judge's sum is corrected by the sampled differences, each divided by its chance of being drawn.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fact_dagster.audit.estimates import DRAWS, JEFFREYS, Floats, Rate, seeded, with_interval


@dataclass(frozen=True)
class WeightedStratum:
    judged_supported: bool
    weights: Floats  # what each pair adds to `c_acc` if it is supported
    support: Floats  # people's, from 0 to 1; NaN without a label, and 0 on an unusable page


def corrected_c_acc(strata: Sequence[WeightedStratum], outside: float = 0.0) -> Rate | None:
    """`outside` is the part of `c_acc` that no stratum holds. None if a stratum has no label."""
    if not strata or any(np.isnan(stratum.support).all() for stratum in strata):
        return None
    random = seeded()
    point = known = outside
    unknown = 0.0
    draws = np.zeros(DRAWS)
    for stratum in strata:
        is_labelled = ~np.isnan(stratum.support)
        weights, support = stratum.weights[is_labelled], stratum.support[is_labelled]
        differences = weights @ (support - stratum.judged_supported)
        point += stratum.weights.sum() * stratum.judged_supported + differences / is_labelled.mean()
        known += float(weights @ support)
        rest = stratum.weights[~is_labelled]
        if len(rest):
            # Unequal weights make labels worth fewer, also when the sample missed the heavy pairs.
            worth = min(_as_equals(weights), _as_equals(stratum.weights) * is_labelled.mean())
            share = min(weights @ support / weights.sum(), 1)
            chance = random.beta(worth * share + JEFFREYS, worth * (1 - share) + JEFFREYS, DRAWS)
            pairs = round(_as_equals(rest))
            draws += rest.sum() * random.binomial(pairs, chance) / pairs
            unknown += rest.sum()
    return with_interval(min(max(point, known), known + unknown), known + draws)


def _as_equals(weights: Floats) -> float:
    """Kish's effective number: how many pairs of equal weight would vary as much."""
    return float(weights.sum() ** 2 / (weights @ weights))
