"""The two findings that would overturn the paper's table, each as a test of an interval."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from fact_dagster.audit.estimates import DRAWS, Rate, Stratum, human_rate, judge_agreement
from fact_dagster.audit.planning import PLANNING_DRAWS, System, labels_lacking, size_for

PRINTED_SUPPORT_AGREEMENT = 0.96
PRINTED_NOT_SUPPORT_AGREEMENT = 0.92
WELL_BELOW = 0.10
AGREEMENT_MARGIN = 0.05

Answer = Literal["holds", "does not hold", "too few labels"]


@dataclass(frozen=True)
class Finding:
    answer: Answer
    more_labels: int | None = None
    size: int | None = None  # the sample size for each system that holds those labels


def rate_finding(system: System, printed: float, margin: float) -> Finding:
    """Whether people's support rate is within `margin` below the printed one, or above it."""
    return _finding(
        [system], lambda s, draws: _against(human_rate(s, draws=draws), printed - margin)
    )


def agreement_finding(systems: Sequence[System], margin: float) -> Finding:
    """Whether the judge's agreement, over all the systems, is so for both printed figures."""

    def answer(strata: list[Stratum], draws: int) -> Answer:
        support, not_support = judge_agreement(strata, draws)
        return all_hold(
            [
                _against(support, PRINTED_SUPPORT_AGREEMENT - margin),
                _against(not_support, PRINTED_NOT_SUPPORT_AGREEMENT - margin),
            ]
        )

    return _finding(systems, answer)


def all_hold(answers: Iterable[Answer]) -> Answer:
    given = set(answers)
    if "does not hold" in given:
        return "does not hold"
    return "holds" if given == {"holds"} else "too few labels"


def _against(rate: Rate | None, bar: float) -> Answer:
    bar = round(bar, 12)
    if rate is None or rate.low < bar <= rate.high:
        return "too few labels"
    return "holds" if rate.low >= bar else "does not hold"


def _finding(systems: Sequence[System], answer: Callable[[list[Stratum], int], Answer]) -> Finding:
    now = answer([stratum for system in systems for stratum in system], DRAWS)
    if now != "too few labels":
        return Finding(now)
    size = size_for(systems, lambda strata: answer(strata, PLANNING_DRAWS) != now)
    # The projection is rough, and may call enough what has just proved too few.
    largest = max(sum(stratum.size for stratum in system) for system in systems)
    while not (more := sum(labels_lacking(system, size) for system in systems)) and size < largest:
        size = min(size + max(size // 10, 1), largest)
    return Finding(now, more, size)
