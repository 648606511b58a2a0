"""The checks of each step. Broken invariants block; doubtful data warns."""

from collections.abc import Callable

import pandas as pd

from fact_dagster import llm
from fact_dagster.checks.check import Check, Expect, Subject, absent, between, declared_check, equal
from fact_dagster.method import RECORDED, asked_model, is_model
from fact_dagster.store import steps
from fact_dagster.store.schema import Table
from fact_dagster.store.step_tables import (
    EXTRACTED_PAIRS,
    EXTRACTIONS,
    FETCHED_PAGES,
    JUDGE_LABELS,
    RAW_REPORTS,
    SYSTEM_SCORES,
)
from fact_dagster.text.phrases import listed, prompt_key

MOST_UNUSABLE_SHARE = 0.3
REPORT = ["system", "task_id"]
Rows = Callable[[Subject], pd.DataFrame]


def _blocks(name: str, description: str, rows: Rows, *expectations: Expect) -> Check:
    return Check(name, description, True, rows, expectations)


def _warns(name: str, description: str, rows: Rows, *expectations: Expect) -> Check:
    return Check(name, description, False, rows, expectations)


def _all_of(table: Table) -> Rows:
    return lambda subject: subject.frame(table)


def _side_by_side(wanted: pd.DataFrame, found: pd.DataFrame, key: list[str]) -> pd.DataFrame:
    """How many rows each key should have, and how many it has."""
    counts = [
        frame.groupby(key, dropna=False).size().rename(name).reset_index()
        for name, frame in (("wanted", wanted), ("found", found))
    ]
    both = counts[0].merge(counts[1], on=key, how="outer")
    return both.fillna({"wanted": 0, "found": 0}).astype({"wanted": int, "found": int})


def _days_outside(subject: Subject) -> pd.DataFrame:
    reports = subject.frame(RAW_REPORTS)[[*REPORT, "collected"]].dropna()
    starts, ends = subject.window.starts, subject.window.ends
    days = [
        max((starts - day).days, (day - ends).days, 0) if starts and ends else 0
        for day in reports["collected"]
    ]
    return reports.assign(days_outside=days).drop_duplicates(["system", "collected"])


def _task_sets(subject: Subject) -> pd.DataFrame:
    reports = subject.frame(RAW_REPORTS)
    if reports["system"].nunique() < 2:
        return pd.DataFrame()
    everyone = set(reports["task_id"])
    asked = reports.dropna(subset="prompt")
    wordings = asked["prompt"].map(prompt_key).groupby(asked["task_id"]).nunique()
    reworded = set(wordings[wordings > 1].index)
    return pd.DataFrame(
        {
            "system": system,
            "lacks": listed(sorted(everyone - set(own))) or None,
            "differs": listed(sorted(reworded & set(own))) or None,
        }
        for system, own in reports.groupby("system")["task_id"]
    )


def _pairs_by_report(subject: Subject) -> pd.DataFrame:
    read = _side_by_side(subject.frame(RAW_REPORTS), subject.frame(EXTRACTIONS), REPORT)
    rows = subject.frame(EXTRACTED_PAIRS).groupby(REPORT).size().rename("pair_rows").reset_index()
    stated = subject.frame(EXTRACTIONS)[[*REPORT, "pairs"]]
    both = read.merge(stated, on=REPORT, how="left").merge(rows, on=REPORT, how="outer")
    return both.fillna(dict.fromkeys(["wanted", "found", "pairs", "pair_rows"], 0))


def _extracted_reports(subject: Subject) -> pd.DataFrame:
    reports = subject.frame(EXTRACTIONS)
    notes = ["".join(f". {note}" for note in notes) for notes in reports["notes"]]
    return reports.assign(notes=notes)[reports["failure"].isna()]


def _pages_by_url(subject: Subject) -> pd.DataFrame:
    key = [*REPORT, "url"]
    cited = subject.frame(EXTRACTED_PAIRS).drop_duplicates(key)
    return _side_by_side(cited, subject.frame(FETCHED_PAGES), key)


def _usable_pages(subject: Subject) -> pd.DataFrame:
    pages = subject.frame(FETCHED_PAGES)
    return pages[pages["status"] == "ok"]


def _page_shares(subject: Subject) -> pd.DataFrame:
    pages = subject.frame(FETCHED_PAGES).drop_duplicates(["system", "url", "status"])
    counts = (
        pages.assign(
            pages=1,
            unusable=~pages["status"].isin(["ok", "not_fetched"]),
            not_fetched=pages["status"].isin(["not_fetched"]),
        )
        .groupby("system", as_index=False)[["pages", "unusable", "not_fetched"]]
        .sum()
    )
    fetched = (counts["pages"] - counts["not_fetched"]).clip(lower=1)
    return counts.assign(fetched=fetched, share=counts["unusable"] / fetched)


def _labels_by_pair(subject: Subject) -> pd.DataFrame:
    wanted = subject.frame(EXTRACTED_PAIRS).merge(subject.units, on="system")
    return _side_by_side(wanted, subject.frame(JUDGE_LABELS), [*REPORT, "pair_id", "judge"])


def _labels_with_pages(subject: Subject) -> pd.DataFrame:
    pairs = subject.frame(EXTRACTED_PAIRS)[["pair_id", "url"]]
    pages = subject.frame(FETCHED_PAGES)[[*REPORT, "url", "status"]]
    return subject.frame(JUDGE_LABELS).merge(pairs, on="pair_id").merge(pages, on=[*REPORT, "url"])


def _decided_labels(subject: Subject) -> pd.DataFrame:
    labels = _labels_with_pages(subject)
    decided = labels["verdict"].isin(["supported", "unsupported"])
    return labels[decided & (labels["judge"] != RECORDED)]


def _quoted_labels(subject: Subject) -> pd.DataFrame:
    labels = _labels_with_pages(subject).dropna(subset="evidence_found")
    return labels.astype({"evidence_found": int})


def _model_versions(subject: Subject) -> pd.DataFrame:
    labels = subject.frame(JUDGE_LABELS).dropna(subset=["model", "verdict"])
    return pd.DataFrame(
        {
            "system": system,
            "judge": judge,
            "versions": own.nunique(),
            "names": listed(sorted(set(own))),
            "other": listed(
                [v for v in sorted(set(own)) if not llm.is_same_model(asked_model(str(judge)), v)]
            )
            or None,
        }
        for (system, judge), own in labels.groupby(["system", "judge"])["model"]
        if is_model(str(judge))
    )


def _score_counts(subject: Subject) -> pd.DataFrame:
    scores = subject.frame(SYSTEM_SCORES)
    pairs = subject.frame(EXTRACTED_PAIRS)["system"].value_counts()
    reports = subject.frame(RAW_REPORTS)["system"].value_counts()
    return scores.assign(
        outcomes=scores[["supported", "unsupported", "unknown", "pending"]].sum(axis=1),
        pair_rows=[pairs.get(system, 0) for system in scores["system"]],
        report_rows=[reports.get(system, 0) for system in scores["system"]],
    )


def _one_of(column: str, value: str, complaint: str) -> Expect:
    return Expect(
        "ExpectColumnValuesToBeInSet", {"column": column, "value_set": [value]}, complaint
    )


CHECKS: dict[steps.Step, list[Check]] = {
    steps.READ: [
        declared_check(RAW_REPORTS),
        _warns(
            "collected_inside_window",
            "Each collection date lies inside the window.",
            _days_outside,
            between("days_outside", 0, 0, "collected on {collected}, outside the window"),
        ),
        Check(
            "systems_share_tasks",
            "The window's systems answer the same tasks, so their scores can be compared.",
            blocking=False,
            rows=_task_sets,
            expectations=[
                absent("lacks", "lacks tasks that other systems have: {lacks}"),
                absent("differs", "the prompt differs between systems in tasks {differs}"),
            ],
            across_systems=True,
        ),
    ],
    steps.EXTRACT: [
        declared_check(EXTRACTED_PAIRS),
        _blocks(
            "every_report_is_accounted_for",
            "Each report has one extraction, which counts its pairs; no pair is without a report.",
            _pairs_by_report,
            equal("wanted", "found", "{found} extractions for {wanted} report"),
            equal("pairs", "pair_rows", "{pair_rows} pairs, where its extraction counts {pairs}"),
        ),
        _warns(
            "reports_were_extracted",
            "The extractor answered on each report.",
            _all_of(EXTRACTIONS),
            absent("failure", "not extracted: {failure}"),
        ),
        _warns(
            "reports_have_pairs",
            "Each report has a pair. One without scores 0.",
            _extracted_reports,
            between("pairs", 1, None, "no pairs{notes}"),
        ),
        _warns(
            "markers_are_resolved",
            "Each citation marker leads to a URL.",
            _all_of(EXTRACTIONS),
            between("unresolved", 0, 0, "markers that lead to no URL: {unresolved}"),
        ),
        _warns(
            "pairs_are_in_their_report",
            "Each URL that a model extracted is one that the report leads to.",
            _all_of(EXTRACTED_PAIRS),
            absent("flag", "{flag}"),
        ),
    ],
    steps.FETCH: [
        declared_check(FETCHED_PAGES),
        _blocks(
            "every_pair_has_a_page",
            "Each URL that a report cites has one page row, and no other URL has one.",
            _pages_by_url,
            equal("wanted", "found", "{found} page rows, not {wanted}"),
        ),
        _blocks(
            "usable_pages_have_text",
            "Each page that is ok has a stored text.",
            _usable_pages,
            Expect("ExpectColumnValuesToNotBeNull", {"column": "text_id"}, "ok, but has no text"),
        ),
        _warns(
            "most_pages_are_usable",
            f"At most {MOST_UNUSABLE_SHARE:.0%} of a system's fetched pages are unusable.",
            _page_shares,
            between("share", 0, MOST_UNUSABLE_SHARE, "{unusable} of {fetched} pages are unusable"),
        ),
    ],
    steps.JUDGE: [
        declared_check(JUDGE_LABELS),
        _blocks(
            "every_pair_has_one_label",
            "Each pair has one label from each judge, and no label is without a pair.",
            _labels_by_pair,
            equal("wanted", "found", "{found} labels, not {wanted}"),
        ),
        _blocks(
            "verdicts_rest_on_usable_pages",
            "Only a recorded judge says supported or unsupported of a page that is not ok.",
            _decided_labels,
            _one_of("status", "ok", "{verdict} on a page that is {status}"),
        ),
        _warns(
            "quotes_are_on_their_page",
            "Each quote that a judge gave is on the page.",
            _quoted_labels,
            between("evidence_found", 1, 1, "the judge's quote is not on the page"),
        ),
        _warns(
            "the_model_asked_for_answered",
            "One version of the model that was asked for gave all of a score's verdicts.",
            _model_versions,
            absent("other", "answered by {other}, not the model that was asked for"),
            between("versions", 1, 1, "the model's version changed within the score: {names}"),
        ),
    ],
    steps.SCORE: [
        declared_check(SYSTEM_SCORES),
        _blocks(
            "counts_add_up",
            "A score counts each report and each pair once.",
            _score_counts,
            equal("pairs", "outcomes", "{pairs} pairs, but {outcomes} outcomes"),
            equal("pairs", "pair_rows", "{pairs} pairs, but {pair_rows} were extracted"),
            equal("tasks", "report_rows", "{tasks} tasks, but {report_rows} reports"),
        ),
        _warns(
            "scores_are_complete",
            "No pair is pending, no listed task is missing, and some marker leads to a URL.",
            lambda subject: subject.frame(SYSTEM_SCORES).astype({"incomplete": int}),
            between("incomplete", 0, 0, "incomplete, with {pending} of {pairs} pairs pending"),
        ),
    ],
}
