"""The citations that fail in B, and did not fail in that way in the baseline."""

from collections import Counter
from collections.abc import Collection, Iterator

from fact_dagster.extract.duplicates import normalize_statement
from fact_dagster.model import Label
from fact_dagster.results.comparing.compared_score import ComparedScore, JudgedPair
from fact_dagster.score.reasons import also_missing
from fact_dagster.store.schema import Row
from fact_dagster.text.url_secrets import masked

# From worst to best, each with what to say where the judge gave no reason.
_WHY = {
    "contradicted": "The page says otherwise.",
    "unsupported": "The page does not support it.",
    "unresolved": "The marker leads to no source.",
    "unknown": "The page is not usable.",
    "partial": "The page supports only part of it.",
    "pending": "It has no verdict yet.",
}
_WORST_FIRST = (*_WHY, "supported")


def new_failures(a: ComparedScore, b: ComparedScore, fail_on: Collection[str]) -> list[Row]:
    """Those of the kinds in `fail_on` first, and then the worst."""

    def rank(failure: Row) -> tuple[bool, int]:
        return set(failure["kinds"]).isdisjoint(fail_on), _WORST_FIRST.index(failure["outcome"])

    return sorted([*_pairs(a, b, fail_on), *_markers(a, b)], key=rank)


def _pairs(a: ComparedScore, b: ComparedScore, fail_on: Collection[str]) -> Iterator[Row]:
    before = {_citation(pair): pair.label for pair in a.pairs}
    for pair in b.pairs:
        earlier = before.get(_citation(pair))
        kinds = _new_kinds(pair.label, earlier)
        # A pending pair is our fault, so it fails only for those who say so.
        if kinds and (kinds != ["pending"] or "pending" in fail_on):
            yield {
                "task_id": pair.task_id,
                "statement": pair.statement,
                "url": pair.url,
                "outcome": _outcome(pair.label),
                "kinds": kinds,
                "was": earlier and _outcome(earlier),
                "why": _why(pair.label),
            }


def _markers(a: ComparedScore, b: ComparedScore) -> Iterator[Row]:
    """Matched by their statements, since a marker's number changes with the list."""
    before = Counter((m.task_id, _plain(m.statement)) for m in a.unresolved)
    for marker in b.unresolved:
        before[key := (marker.task_id, _plain(marker.statement))] -= 1
        if before[key] < 0:
            yield {
                "task_id": marker.task_id,
                "statement": marker.statement,
                "url": marker.cited_as,
                "outcome": "unresolved",
                "kinds": ["unresolved"],
                "was": None,
                "why": _WHY["unresolved"],
            }


def _citation(pair: JudgedPair) -> tuple[str, str, str]:
    return pair.task_id, _plain(pair.statement), masked(pair.url)


def _plain(statement: str) -> str:
    """The same in a home and in its export, where secrets are masked."""
    return normalize_statement(masked(statement))


def _kinds(label: Label) -> list[str]:
    """The worst first. A contradicted pair is also unsupported or partial."""
    verdict = "partial" if label.verdict == "supported" and label.partial else label.verdict
    return ["contradicted"] * bool(label.contradicted) + [verdict or "pending"]


def _outcome(label: Label) -> str:
    return _kinds(label)[0]


def _new_kinds(now: Label, earlier: Label | None) -> list[str]:
    known = {"supported"}
    if earlier is not None:
        if earlier.verdict is None:
            return []  # it may have failed all along
        known.update(_kinds(earlier))
        if "unsupported" in known:
            known.add("partial")  # which is a gain
        if "partial" in known and earlier.contradicted is None:
            known.add("contradicted")  # for all that its judge could tell
    return [kind for kind in _kinds(now) if kind not in known]


def _why(label: Label) -> str:
    why = label.reason or _WHY[_outcome(label)]
    missing = also_missing(label)
    return f"{why} Not on the page: {missing}." if missing else why
