"""One score with the pairs that a reader asked for, down to snapshots and model calls."""

from collections.abc import Collection
from dataclasses import dataclass

from fact_dagster.errors import InputError
from fact_dagster.model import PAGE_STATUSES, PAIR_VERDICTS
from fact_dagster.results.lineage import read_lineage
from fact_dagster.score.lineage import Lineage, TracedPair
from fact_dagster.score.score import Score
from fact_dagster.store.schema import Row
from fact_dagster.store.tables import MODEL_CALLS, SNAPSHOTS
from fact_dagster.store.transaction import Transaction
from fact_dagster.text.phrases import counted, listed

UNCITED = "no pair"


@dataclass(frozen=True)
class Selection:
    """Which pairs to list. They must meet all that is given."""

    task: str | None = None
    pair: str | None = None  # an id, or the start of one
    verdicts: Collection[str] = ()  # `partial` and `pending` count as verdicts here
    statuses: Collection[str] = ()
    lost: bool = False

    def __post_init__(self) -> None:
        for given, known in ((self.verdicts, PAIR_VERDICTS), (self.statuses, PAGE_STATUSES)):
            for word in set(given) - set(known):
                raise InputError(f"'{word}' is none of {', '.join(known)}")

    @property
    def in_depth(self) -> bool:
        return self.task is not None or self.pair is not None

    def admits(self, pair: TracedPair) -> bool:
        verdicts = {pair.verdict, pair.outcome}
        return (
            self.task in (None, pair.task_id)
            and pair.pair_id.startswith(self.pair or "")
            and (not self.verdicts or not verdicts.isdisjoint(self.verdicts))
            and (not self.statuses or pair.page_status in self.statuses)
            and (not self.lost or pair.cost > 0)
        )


def explain_score(db: Transaction, score: Score, selection: Selection) -> Row:
    """`score`, `tasks` and `losses` are always whole; a selection narrows the other lists."""
    lineage = read_lineage(db, score)
    _check(lineage, selection)
    pairs = [pair for pair in lineage.pairs if selection.admits(pair)]
    if selection.lost:
        pairs = costliest_first(pairs)
    explained: Row = {
        "score": score,
        "tasks": lineage.tasks,
        "losses": _losses(lineage),
        "pairs": pairs,
        "unresolved": [m for m in lineage.unresolved if selection.task in (None, m.task_id)],
    }
    if selection.in_depth:
        tasks = {selection.task, *(pair.task_id for pair in pairs)}
        call_ids = [c for task in lineage.tasks if task.task_id in tasks for c in task.call_ids]
        call_ids += [c for pair in pairs for c in pair.call_ids]
        calls = db.select(MODEL_CALLS, (), call_id=call_ids)
        attempts = [snapshot_id for pair in pairs for snapshot_id in pair.attempts]
        explained["snapshots"] = db.select(SNAPSHOTS, (), snapshot_id=attempts)
        explained["calls"] = sorted(calls, key=lambda call: call["called_at"])
    return explained


def costliest_first(pairs: list[TracedPair]) -> list[TracedPair]:
    return sorted((pair for pair in pairs if pair.cost), key=lambda pair: -pair.cost)


def _check(lineage: Lineage, selection: Selection) -> None:
    system, task_ids = lineage.score.system, [task.task_id for task in lineage.tasks]
    if selection.task is not None and selection.task not in task_ids:
        raise InputError(f"{system} has no task '{selection.task}'. It has: {listed(task_ids, 20)}")
    if selection.pair is not None:
        fits = sum(pair.pair_id.startswith(selection.pair) for pair in lineage.pairs)
        if fits != 1:
            raise InputError(
                f"'{selection.pair}' starts the ids of {counted(fits, 'pair')} of {system}; "
                "give one as `fact explain` shows it"
            )


def _losses(lineage: Lineage) -> list[Row]:
    """What each kind of loss takes from `c_acc`; with `c_acc`, they add up to 1."""
    costs: dict[str, list[float]] = {}
    for pair in lineage.pairs:
        if pair.cost:
            costs.setdefault(pair.outcome, []).append(pair.cost)
    for task in lineage.tasks:
        if task.cost and not task.pairs:
            costs.setdefault(UNCITED, []).append(task.cost)
    return [
        {"outcome": outcome, "count": len(each), "cost": sum(each)}
        for outcome, each in sorted(costs.items(), key=lambda item: -sum(item[1]))
    ]
