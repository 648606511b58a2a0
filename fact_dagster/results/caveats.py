"""What a reader must know beside a score."""

from collections.abc import Iterator

from fact_dagster.method import LOCAL, asked_model, is_model
from fact_dagster.reference import Window
from fact_dagster.results.families import model_name, shared_family
from fact_dagster.store.schema import Row
from fact_dagster.store.transaction import Transaction
from fact_dagster.store.windows import all_windows
from fact_dagster.text.phrases import counted, listed

LATE_AFTER_DAYS = 90

_LATE_PAGES = """
SELECT report."window", system, count(DISTINCT page.url) AS pages
FROM fetched_pages AS page
JOIN raw_reports AS report USING ("window", system, task_id)
JOIN snapshots AS snapshot USING (snapshot_id)
WHERE coalesce(try_cast(snapshot.archived_at[:10] AS DATE), snapshot.fetched_at::DATE)
    - coalesce(report.collected, CASE report."window" {ends} END) > {days}
    AND page.status NOT IN ('refused', 'not_fetched')
GROUP BY ALL
"""


def caveats(score: Row, why_stale: str | None, late_pages: int = 0) -> list[str]:
    said = []
    if why_stale:
        said.append(f"Stale: {why_stale}.")
    if score["incomplete"]:
        said.append(f"Incomplete: {'; '.join(_gaps(score))}.")
    said += _of_judge(score)
    if late_pages:
        said.append(
            f"{counted(late_pages, 'page')} fetched over {LATE_AFTER_DAYS} days after the "
            "report: pages change and vanish."
        )
    if invented := score["pages_possibly_invented"]:
        said.append(f"{counted(invented, 'URL')} possibly invented: dead, and never archived.")
    return said


def count_late_pages(db: Transaction) -> dict[tuple[str, str], int]:
    """By (window, system). A report without a date of its own has its window's last day."""
    dated = [window for window in all_windows(db) if window.ends]
    rows = db.rows(
        _LATE_PAGES.format(ends="WHEN ? THEN ?::DATE " * len(dated), days=LATE_AFTER_DAYS),
        *(str(value) for window in dated for value in (window.name, window.ends)),
    )
    return {(row["window"], row["system"]): row["pages"] for row in rows}


def windows_apart(one: Window, other: Window) -> list[str]:
    """A caveat on setting what was collected in these windows side by side, if one is due."""
    if one == other:
        return []
    if not (one.starts and one.ends and other.starts and other.ends):
        return ["One side is undated, so the two may be from different weeks."]
    if one.ends < other.starts or other.ends < one.starts:
        return [f"The windows do not overlap: {_days(one)} and {_days(other)}."]
    return []


def _days(window: Window) -> str:
    return f"{window.starts} to {window.ends}"


def _of_judge(score: Row) -> Iterator[str]:
    judge, versions = score["judge"], score["judge_versions"]
    if judge == LOCAL:
        yield "local is a screening judge: not comparable with the paper's table."
    if not is_model(judge):
        return
    yield "The judge's prompts are not the release's, so this only approximates its score."
    if family := shared_family(score["system"], judge):
        yield f"By their names, judge and system are of one family ({family}): it may be lenient."
    if others := [version for version in versions if not _was_asked_for(judge, version)]:
        yield f"{listed(others)} answered, though {asked_model(judge)} was asked for."
    if len(versions) > 1:
        yield f"The judge's version changed within the score: {listed(versions)}."


def _was_asked_for(judge: str, version: str) -> bool:
    if version.lower() == model_name(judge):
        return True
    from fact_dagster.llm import is_same_model  # loads the HTTP client

    return is_same_model(asked_model(judge), version)


def _gaps(score: Row) -> list[str]:
    gaps = []
    if score["pending"]:
        gaps.append(f"{score['pending']:,} of {counted(score['pairs'], 'pair')} pending")
    if score["unextracted_tasks"]:
        gaps.append(f"{counted(score['unextracted_tasks'], 'report')} not extracted")
    if score["missing_tasks"]:
        gaps.append(f"no report for task {listed(score['missing_tasks'])}")
    if score["unresolved"] and not score["pairs"]:
        gaps.append("no citation marker leads to a URL")
    return gaps
