"""A score split by language, topic and cited domain."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from fact_dagster.score import rates
from fact_dagster.score.lineage import Lineage, TracedPair
from fact_dagster.score.rates import Tally
from fact_dagster.store.schema import Row
from fact_dagster.urls import host_of

MOST_DOMAINS = 20
_VERDICTS = ("supported", "unsupported", "unknown", "pending")


@dataclass(frozen=True, slots=True)
class Part:
    pairs: int
    supported: int
    decided: int  # supported or unsupported
    valid_rate: float | None
    tasks: int | None = None  # a domain is no set of tasks, and so has no `c_acc`
    c_acc: float | None = None


# By dimension, then by value; the value "" stands for none.
Breakdown = dict[str, dict[str, Part]]


def domain_of(pair: TracedPair) -> str:
    return _domain(pair.url)


@lru_cache(maxsize=4096)
def _domain(url: str) -> str:
    return host_of(url).removeprefix("www.")


def break_down(lineage: Lineage) -> Breakdown:
    parts: Breakdown = {}
    for dimension in ("language", "topic"):
        groups = defaultdict(list)
        for task in lineage.tasks:
            counts = {name: getattr(task, name) for name in (*_VERDICTS, "unresolved")}
            tally = Tally(**counts, unextracted=task.failure is not None)
            groups[getattr(task, dimension) or ""].append(tally)
        parts[dimension] = {value: _part(tasks, of_tasks=True) for value, tasks in groups.items()}
    verdicts: defaultdict[str, Row] = defaultdict(lambda: dict.fromkeys(_VERDICTS, 0))
    for pair in lineage.pairs:
        verdicts[domain_of(pair)][pair.verdict or "pending"] += 1
    parts["domain"] = {
        domain: _part([Tally(**own)], of_tasks=False) for domain, own in verdicts.items()
    }
    return parts


def values_by_use(breakdowns: Sequence[Breakdown], dimension: str) -> list[str]:
    """Those with the most pairs first."""
    pairs: Counter[str] = Counter()
    for breakdown in breakdowns:
        pairs.update({value: part.pairs for value, part in breakdown[dimension].items()})
    return sorted(pairs, key=lambda value: (-pairs[value], value))


def _part(tallies: list[Tally], of_tasks: bool) -> Part:
    return Part(
        pairs=sum(tally.pairs for tally in tallies),
        supported=sum(tally.supported for tally in tallies),
        decided=sum(tally.supported + tally.unsupported for tally in tallies),
        valid_rate=rates.valid_rate(tallies),
        tasks=len(tallies) if of_tasks else None,
        c_acc=rates.c_acc(tallies) if of_tasks else None,
    )
