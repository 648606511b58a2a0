"""What `fact run` prints for a single report: counts, and the citations to distrust."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from fact_dagster.cli.terminal import show
from fact_dagster.text.phrases import counted, percent
from fact_dagster.text.safe import one_line

if TYPE_CHECKING:
    from fact_dagster.results.lineage import Lineage

_MOST_LISTED = 25
_WIDTH = 240

Row = dict[str, Any]


def show_one_report(lineage: "Lineage") -> None:
    score, [task] = lineage.score, lineage.tasks
    unsupported = [pair for pair in lineage.pairs if pair["verdict"] == "unsupported"]
    unchecked = [pair for pair in lineage.pairs if pair["verdict"] in ("unknown", None)]
    unchecked += lineage.unresolved
    citations = len(lineage.pairs) + len(lineage.unresolved)
    if task["failure"]:
        show(
            one_line(f"{score['system']}: the citations could not be extracted: {task['failure']}")
        )
    elif not citations:
        show(one_line(f"{score['system']}: no citation was found."))
    else:
        partial = sum(pair["outcome"] == "partial" for pair in lineage.pairs)
        in_part = f", {partial:,} supported in part" if partial else ""
        show(
            f"{one_line(score['system'])}: {counted(citations, 'citation')}: "
            f"{task['supported'] - partial:,} supported{in_part}, "
            f"{len(unsupported):,} not supported, "
            f"{len(unchecked):,} could not be checked."
        )
    _show_list("Not supported", unsupported)
    _show_list("Could not be checked", unchecked)
    show()
    if score["pairs"] and score["cited_share"] is not None:
        show(
            f"Citations cover {percent(score['cited_share'])} of the prose; the rest is unchecked."
        )
    show(
        f"c_acc {percent(score['c_acc'])}, valid_rate {percent(score['valid_rate'])}, "
        f"under the judge {one_line(score['judge'])}."
    )
    for caveat in score["caveats"]:
        show(one_line(caveat))


def _show_list(heading: str, citations: Sequence[Row]) -> None:
    if citations:
        show(f"\n{heading} ({len(citations):,})")
    for citation in citations[:_MOST_LISTED]:
        line = citation.get("report_line")
        show(f"  - {f'line {line}: ' if line else ''}{one_line(citation['statement'], _WIDTH)}")
        for detail in filter(None, _details(citation)):
            show(f"    {one_line(detail)}")
    if len(citations) > _MOST_LISTED:
        show(f"  and {len(citations) - _MOST_LISTED:,} more, which the page lists")


def _details(citation: Row) -> list[str | None]:
    if "url" not in citation:
        return [f"the marker {citation['cited_as']} leads to no URL"]
    return [citation["url"] or "(an empty URL)", _why(citation)]


def _why(pair: Row) -> str | None:
    if pair["verdict"] == "unsupported":
        return f"not on the page: {', '.join(pair['missing'])}" if pair["missing"] else None
    if pair["verdict"] is None:
        return f"pending: {pair['reason']}"
    if pair["page_status"] == "ok":
        return str(pair["reason"] or "the judge gave no verdict")
    invented = "; possibly invented: the archive never saw it" * pair["possibly_invented"]
    return ": ".join(filter(None, [pair["page_status"], pair["page_reason"]])) + str(invented)
