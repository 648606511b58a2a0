"""From the log of raters' answers to what stands on each item."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

Row = Mapping[str, Any]


@dataclass
class Standing:
    """The answers on one item that were not taken back, as rows of `human_labels` by rater."""

    first: dict[str, Row] = field(default_factory=dict)
    settling: dict[str, Row] = field(default_factory=dict)

    @property
    def settlement(self) -> Row | None:
        return max(self.settling.values(), key=lambda row: row["label_id"], default=None)

    @property
    def is_disputed(self) -> bool:
        return len({row["label"] for row in self.first.values()}) > 1

    @property
    def is_unsettled(self) -> bool:
        return self.is_disputed and not self.settling

    @property
    def shares(self) -> dict[str, float]:
        """The item's one vote, by label: the settled label's, or split evenly between raters."""
        if settlement := self.settlement:
            return {settlement["label"]: 1.0}
        votes = Counter(row["label"] for row in self.first.values())
        return {label: number / len(self.first) for label, number in votes.items()}


def standings(log: Iterable[Row]) -> dict[str, Standing]:
    """By item id, for the items that have an answer. The log is in the order of arrival."""
    found: defaultdict[str, Standing] = defaultdict(Standing)
    for row in log:
        item = found[row["item_id"]]
        answers = item.settling if row["settles"] else item.first
        if row["label"] is None:
            answers.pop(row["rater"], None)
        else:
            answers[row["rater"]] = row
    return {item_id: item for item_id, item in found.items() if item.first or item.settling}


def agreement_between_raters(items: Iterable[Standing]) -> list[dict[str, Any]]:
    """For each two raters, on the first answers that both gave; not weighted for the sampling."""
    shared: defaultdict[tuple[str, str], list[tuple[str, str]]] = defaultdict(list)
    for item in items:
        for one, other in combinations(sorted(item.first), 2):
            shared[one, other].append((item.first[one]["label"], item.first[other]["label"]))
    rows = []
    for raters, labels in sorted(shared.items()):
        lenient = [(_lenient(one), _lenient(other)) for one, other in labels]
        rows.append(
            {
                "raters": list(raters),
                "items": len(labels),
                "agreement": _agreement(lenient),
                "kappa": _kappa(lenient),
                "agreement_strict": _agreement(labels),
                "kappa_strict": _kappa(labels),
            }
        )
    return rows


def _lenient(label: str) -> str:
    return "supported" if label == "partial" else label


def _agreement(labels: list[tuple[str, str]]) -> float:
    return sum(one == other for one, other in labels) / len(labels)


def _kappa(labels: list[tuple[str, str]]) -> float | None:
    """Cohen's. None when both gave one label throughout: chance then explains everything."""
    ones, others = (Counter(column) for column in zip(*labels, strict=True))
    chance = sum(ones[label] * others[label] for label in ones) / len(labels) ** 2
    return None if chance == 1 else (_agreement(labels) - chance) / (1 - chance)
