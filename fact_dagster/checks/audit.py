"""The checks of the audit's two assets."""

import pandas as pd

from fact_dagster.audit.answers import standings
from fact_dagster.checks.check import Check, Subject, absent, between, declared_check, equal
from fact_dagster.store.audit_tables import AUDIT_ITEMS, AUDITED_SCORES, HUMAN_LABELS
from fact_dagster.store.record_tables import PAGE_TEXTS
from fact_dagster.store.schema import Table

_ESTIMATES = [n.removesuffix("_low") for n in AUDITED_SCORES.names if n.endswith("_low")]


def _labelled_items(subject: Subject) -> pd.DataFrame:
    key = ["window", "system", "item_id"]
    labelled = subject.frame(HUMAN_LABELS)[key].drop_duplicates()
    items = labelled.merge(subject.frame(AUDIT_ITEMS), on=key, how="left")
    is_kept = items["text_id"].isin(subject.frame(PAGE_TEXTS)["text_id"])
    return items.assign(drawn=items["pair_id"].notna().astype(int), kept=is_kept.astype(int))


def _disputes(subject: Subject) -> pd.DataFrame:
    labels = subject.frame(HUMAN_LABELS).dropna(subset=["rater", "settles"]).sort_values("label_id")
    log = (
        {str(name): None if pd.isna(value) else value for name, value in row.items()}
        for row in labels.to_dict("records")
    )
    unsettled = {
        item_id: "; ".join(f"{rater}: {row['label']}" for rater, row in sorted(item.first.items()))
        for item_id, item in standings(log).items()
        if item.is_unsettled
    }
    items = subject.frame(AUDIT_ITEMS)
    return items.assign(answers=items["item_id"].map(unsettled))


def _orderings(subject: Subject) -> pd.DataFrame:
    """For each score, the first chain of its columns that does not ascend."""
    scores = subject.frame(AUDITED_SCORES)
    chains = [
        ["unusable", "labelled", "sampled", "pairs"],
        ["human_rate_strict", "human_rate"],
        *([f"{name}_low", name, f"{name}_high"] for name in _ESTIMATES),
    ]
    broken = pd.DataFrame(
        {" ≤ ".join(c): (scores[c].astype(float).diff(axis=1) < 0).any(axis=1) for c in chains}
    )
    return scores.assign(broken=broken.idxmax(axis=1).where(broken.any(axis=1)))


def _scores(subject: Subject) -> pd.DataFrame:
    scores = subject.frame(AUDITED_SCORES)
    return scores.assign(
        estimated=scores["human_rate"].notna().astype(int),
        is_current=(scores["state"] == "current").astype(int),
    )


AUDIT_CHECKS: dict[Table, list[Check]] = {
    HUMAN_LABELS: [
        declared_check(HUMAN_LABELS),
        Check(
            "labels_keep_what_the_rater_saw",
            "Each label is of a drawn item, whose statement and page text are stored.",
            blocking=True,
            rows=_labelled_items,
            expectations=[
                between("drawn", 1, 1, "{item_id} has a label, and is in no sample"),
                between("kept", 1, 1, "the page of {item_id} is no longer stored"),
            ],
        ),
        Check(
            "disagreements_are_settled",
            "Where raters disagree, someone has settled it. Until then the vote is split evenly.",
            blocking=False,
            rows=_disputes,
            expectations=[absent("answers", "{answers}")],
        ),
    ],
    AUDITED_SCORES: [
        declared_check(AUDITED_SCORES),
        Check(
            "estimates_are_consistent",
            "Each estimate lies in its interval, and no count or rate exceeds what it is part of.",
            blocking=True,
            rows=_orderings,
            expectations=[absent("broken", "it is not so that {broken}")],
        ),
        Check(
            "samples_are_labelled",
            "Each drawn item has a label, and each system an estimate.",
            blocking=False,
            rows=_scores,
            expectations=[
                equal("labelled", "sampled", "{labelled} of {sampled} drawn items have a label"),
                between("estimated", 1, 1, "no estimate; the sample needs to be larger"),
            ],
        ),
        Check(
            "populations_are_unchanged",
            "Each system's pairs and verdicts are still those that its sample was drawn from.",
            blocking=False,
            rows=_scores,
            expectations=[between("is_current", 1, 1, "since the sample was drawn: {state}")],
        ),
    ],
}
