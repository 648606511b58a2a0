"""The citations that fail in B, and did not fail as badly in the baseline."""

from collections.abc import Container

from fact_dagster.extract.duplicates import normalize_statement
from fact_dagster.model import Label
from fact_dagster.results.comparing.compared_score import ComparedScore, JudgedPair
from fact_dagster.store.schema import Row
from fact_dagster.text.url_secrets import masked

# From worst to best, each with what to say where the judge gave no reason.
_WHY = {
    "contradicted": "The page says otherwise.",
    "unsupported": "The page does not support it.",
    "unknown": "The page is not usable.",
    "partial": "The page supports only part of it.",
}
_WORST_FIRST = (*_WHY, "pending", "supported")


def new_failures(a: ComparedScore, b: ComparedScore, tasks: Container[str]) -> list[Row]:
    """The worst first. `was` is null for a citation that the baseline does not make."""
    before = {_citation(pair): pair.label for pair in a.pairs}
    failures = []
    for pair in b.pairs:
        outcome = _outcome(pair.label)
        if pair.task_id not in tasks or outcome not in _WHY:
            continue
        earlier = before.get(_citation(pair))
        if earlier is None or _is_worse(pair.label, earlier):
            failures.append(
                {
                    "task_id": pair.task_id,
                    "statement": pair.statement,
                    "url": pair.url,
                    "outcome": outcome,
                    "was": earlier and _outcome(earlier),
                    "why": _why(pair.label, outcome),
                }
            )
    return sorted(failures, key=lambda failure: _WORST_FIRST.index(str(failure["outcome"])))


def _citation(pair: JudgedPair) -> tuple[str, str, str]:
    """The same in a home and in its export, where secrets are masked."""
    return pair.task_id, normalize_statement(masked(pair.statement)), masked(pair.url)


def _outcome(label: Label, tells_contradiction: bool = True) -> str:
    if label.contradicted and tells_contradiction:
        return "contradicted"
    if label.verdict == "supported" and label.partial:
        return "partial"
    return label.verdict or "pending"


def _is_worse(now: Label, earlier: Label) -> bool:
    if earlier.verdict is None:
        return False  # it may have failed all along
    outcome = _outcome(now, tells_contradiction=earlier.contradicted is not None)
    return _WORST_FIRST.index(outcome) < _WORST_FIRST.index(_outcome(earlier))


def _why(label: Label, outcome: str) -> str:
    if label.missing and not (label.contradicted and label.reason):
        return f"{label.reason or _WHY[outcome]} Not on the page: {', '.join(label.missing)}."
    return label.reason or _WHY[outcome]
