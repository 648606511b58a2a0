"""What a reader must know beside a score."""

from fact_dagster.method import LOCAL
from fact_dagster.store.schema import Row
from fact_dagster.text.phrases import counted, listed


def caveats(score: Row, why_stale: str | None) -> list[str]:
    said = []
    if why_stale:
        said.append(f"Stale: {why_stale}.")
    if score["incomplete"]:
        said.append(f"Incomplete: {'; '.join(_gaps(score))}.")
    if score["judge"] == LOCAL:
        said.append("local is a screening judge: not comparable with the paper's table.")
    return said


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
