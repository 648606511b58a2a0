"""What `fact run` prints for a single report: counts, and the citations to distrust."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from fact_dagster.cli.terminal import show
from fact_dagster.results.quotes import without_link_targets
from fact_dagster.text.phrases import counted, listed, percent
from fact_dagster.text.safe import one_line

if TYPE_CHECKING:
    from fact_dagster.results.lineage import Lineage

_MOST_LISTED = 25
_WIDTH = 240
_EMPTY = "(an empty URL)"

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
    _show_judged("Not supported", unsupported)
    # FACT's rule counts a sentence with one wrong figure as supported; a reader would not.
    lacking = [pair for pair in lineage.pairs if pair["outcome"] == "partial" and pair["missing"]]
    _show_judged("Supported in part, but a figure or name is not on the page", lacking)
    _show_unchecked(unchecked)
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


def _show_judged(heading: str, pairs: Sequence[Row]) -> None:
    if pairs:
        show(f"\n{heading} ({len(pairs):,})")
    for pair in pairs[:_MOST_LISTED]:
        show(f"  - {_statement(pair, _WIDTH)}")
        show(f"    {one_line(pair['url'] or _EMPTY)}")
        if pair["evidence"] and pair["evidence_found"] is not False:
            closest = one_line(without_link_targets(pair["evidence"]), _WIDTH)
            show(f"    closest on the page: {closest}")
        if pair["missing"]:
            show(f"    not on the page: {one_line(', '.join(pair['missing']))}")
    _show_rest(len(pairs) - _MOST_LISTED)


def _show_unchecked(citations: Sequence[Row]) -> None:
    """By source, since one page that fails takes all of its citations with it."""
    if citations:
        show(f"\nCould not be checked ({len(citations):,})")
    by_source: dict[tuple[str, str], list[Row]] = {}
    for citation in citations:
        by_source.setdefault(_source_and_cause(citation), []).append(citation)
    # What is wrong with the report comes before what is pending on our side.
    sources = sorted(by_source.items(), key=lambda item: item[1][0].get("outcome") == "pending")
    for (source, cause), (first, *others) in sources[:_MOST_LISTED]:
        show(f"  - {one_line(source)}")
        show(f"    {one_line(cause)}")
        show(f"    {_statement(first, _WIDTH // 2)}")
        if others:
            lines = [str(n) for n in sorted({c.get("report_line") or 0 for c in others}) if n]
            where = f", on line{'s' * (len(lines) > 1)} {listed(lines)}" if lines else ""
            show(f"    and {counted(len(others), 'more statement')}{where}")
    _show_rest(sum(len(own) for _, own in sources[_MOST_LISTED:]))


def _show_rest(number: int) -> None:
    if number > 0:
        show(f"  and {number:,} more, which the page lists")


def _statement(citation: Row, width: int) -> str:
    line = citation.get("report_line")
    return f"{f'line {line}: ' if line else ''}{one_line(citation['statement'], width)}"


def _source_and_cause(citation: Row) -> tuple[str, str]:
    if "url" not in citation:
        return "(no URL)", "the marker leads to no address in the report"
    return citation["url"] or _EMPTY, _why_unchecked(citation)


def _why_unchecked(pair: Row) -> str:
    if pair["verdict"] is None:
        return f"pending: {pair['reason']}"
    if pair["page_status"] == "ok":
        return str(pair["reason"] or "the judge gave no verdict")
    invented = "; possibly invented: the archive never saw it" * pair["possibly_invented"]
    return ": ".join(filter(None, [pair["page_status"], pair["page_reason"]])) + str(invented)
