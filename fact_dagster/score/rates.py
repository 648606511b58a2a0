"""The scores, each a small function of the tasks' tallies, and where their points were lost."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from math import fsum

from fact_dagster.model import Label

COUNTS = ("pairs", "supported", "unsupported", "unknown", "pending", "unresolved")


@dataclass(frozen=True, order=True)
class Tally:
    """What became of one task's pairs."""

    supported: int = 0
    unsupported: int = 0
    unknown: int = 0
    pending: int = 0
    partial: int = 0  # among the supported
    unresolved: int = 0
    unextracted: bool = False  # the extractor gave no answer, so its pairs are not known
    prose_chars: int = field(default=0, compare=False)
    cited_chars: int | None = field(default=None, compare=False)

    def counting(self, labels: Sequence[Label]) -> "Tally":
        verdicts = Counter(label.verdict for label in labels)
        return replace(
            self,
            supported=verdicts["supported"],
            unsupported=verdicts["unsupported"],
            unknown=verdicts["unknown"],
            pending=verdicts[None],
            partial=sum(label.verdict == "supported" and bool(label.partial) for label in labels),
        )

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


def pair_costs(tasks: Sequence[Tally]) -> list[float | None]:
    """For each task, what `c_acc` would gain if one more of its judged pairs were supported."""
    judged = sum(task.judged > 0 for task in tasks)
    waiting = sum(task.waiting for task in tasks)
    # A waiting task stands at the judged tasks' mean, so it moves with each of them.
    return [(1 + waiting / judged) / t.judged / len(tasks) if t.judged else None for t in tasks]


def task_costs(tasks: Sequence[Tally]) -> list[float | None]:
    """What each task takes from `c_acc`. They add up to 1 - `c_acc`."""
    if not is_measurable(tasks):
        return [None] * len(tasks)
    return [
        each * (task.judged - task.supported) if each else (not task.waiting) / len(tasks)
        for task, each in zip(tasks, pair_costs(tasks), strict=True)
    ]
