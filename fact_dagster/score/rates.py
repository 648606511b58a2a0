"""The scores, each a small function of the tasks' tallies."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import fsum
from typing import Any


@dataclass(frozen=True)
class Tally:
    """What became of one task's pairs."""

    supported: int = 0
    unsupported: int = 0
    unknown: int = 0
    pending: int = 0
    partial: int = 0  # among the supported
    unresolved: int = 0
    unextracted: bool = False  # the extractor gave no answer, so its pairs are not known

    @property
    def judged(self) -> int:
        return self.supported + self.unsupported + self.unknown

    @property
    def pairs(self) -> int:
        return self.judged + self.pending

    @property
    def waiting(self) -> bool:
        """Nothing is known of this task yet, through a fault on our side."""
        return not self.judged and (self.pending > 0 or self.unextracted)


def tally_tasks(
    extractions: Iterable[Mapping[str, Any]], labels: Iterable[Mapping[str, Any]]
) -> dict[str, Tally]:
    """By task id, from one system's rows of `extractions` and one judge's of `judge_labels`."""
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for label in labels:
        counts[label["task_id"]][label["verdict"] or "pending"] += 1
        counts[label["task_id"]]["partial"] += label["verdict"] == "supported" and bool(
            label["partial"]
        )
    return {
        row["task_id"]: Tally(
            **counts[row["task_id"]],
            unresolved=row["unresolved"],
            unextracted=row["failure"] is not None,
        )
        for row in extractions
    }


def is_measurable(tasks: Sequence[Tally]) -> bool:
    """False when there are citations and not one has a verdict: 0 would be a wrong number."""
    if any(task.judged for task in tasks):
        return True
    return bool(tasks) and not any(task.waiting or task.unresolved for task in tasks)


def is_incomplete(tasks: Sequence[Tally]) -> bool:
    return not is_measurable(tasks) or any(task.pending or task.unextracted for task in tasks)


def task_accuracies(tasks: Sequence[Tally], strict: bool = False) -> list[float]:
    """Supported / pairs with a verdict; 0 without pairs; the judged tasks' mean while waiting."""
    own = [(t.supported - strict * t.partial) / t.judged if t.judged else 0.0 for t in tasks]
    judged = [accuracy for accuracy, task in zip(own, tasks, strict=True) if task.judged]
    stand_in = fsum(judged) / len(judged) if judged else 0.0
    return [stand_in if t.waiting else accuracy for accuracy, t in zip(own, tasks, strict=True)]


def c_acc(tasks: Sequence[Tally], strict: bool = False) -> float | None:
    """The mean over tasks of their accuracy."""
    return fsum(task_accuracies(tasks, strict)) / len(tasks) if is_measurable(tasks) else None


def valid_rate(tasks: Sequence[Tally]) -> float | None:
    """Supported / (supported + unsupported), pooled over tasks."""
    decided = sum(task.supported + task.unsupported for task in tasks)
    return sum(task.supported for task in tasks) / decided if decided else None


def e_cit(tasks: Sequence[Tally]) -> float | None:
    """Supported pairs / tasks."""
    return sum(task.supported for task in tasks) / len(tasks) if is_measurable(tasks) else None


def cited_share(reports: Iterable[tuple[int, int | None]]) -> float | None:
    """Cited characters / characters of prose, pooled; null if any report's is not known."""
    prose = cited = 0
    for prose_chars, cited_chars in reports:
        if cited_chars is None:
            return None
        prose, cited = prose + prose_chars, cited + cited_chars
    return cited / prose if prose else None
