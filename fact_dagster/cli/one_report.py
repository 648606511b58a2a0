"""What `fact check` and `fact run` print for a single report: what to distrust, and why."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from fact_dagster.cli.terminal import show
from fact_dagster.text.phrases import counted, listed, percent, without_link_targets
from fact_dagster.text.safe import one_line

if TYPE_CHECKING:
    from fact_dagster.score.lineage import Lineage, TracedPair

_MOST_LISTED = 25
_MOST_UNCITED = 5
_WIDTH = 240
_EMPTY = "(an empty URL)"

Entry = tuple[int, list[str]]  # how many citations it stands for, and its lines


def show_one_report(
    lineage: "Lineage", uncited: Sequence[str] = (), rest_is_in: str = "the page lists"
) -> None:
    score, pairs = lineage.score, lineage.pairs
    show(one_line(f"{score.system}: {_counts(lineage)}"))
    others = [pair for pair in pairs if not pair.contradicted]
    judged = {
        "Contradicted": [pair for pair in pairs if pair.contradicted],
        "Not supported": [pair for pair in others if pair.verdict == "unsupported"],
        # FACT's rule counts a sentence with one wrong figure as supported; a reader would not.
        "Supported in part, but a figure or name is not on the page": [
            pair for pair in others if pair.outcome == "partial" and pair.missing
        ],
        "Supported in part, but doubtful": [
            pair
            for pair in others
            if pair.outcome == "partial" and pair.reason and not pair.missing
        ],
    }
    for heading, own in judged.items():
        _show_list(heading, [(1, list(_of_judged(pair))) for pair in own], rest_is_in)
    _show_list("Could not be checked", _unchecked(lineage), rest_is_in)
    sentences: list[Entry] = [(1, [one_line(sentence, _WIDTH)]) for sentence in uncited]
    _show_list("A figure or a name, and no citation", sentences, "--json lists", _MOST_UNCITED)
    show()
    if score.pairs and score.cited_share is not None:
        show(f"Citations cover {percent(score.cited_share)} of the prose; the rest is unchecked.")
    show(
        f"c_acc {percent(score.c_acc)}, valid_rate {percent(score.valid_rate)}, "
        f"under the judge {one_line(score.judge)}."
    )
    for caveat in score.caveats:
        show(one_line(caveat))


def _counts(lineage: "Lineage") -> str:
    score, [task] = lineage.score, lineage.tasks
    if task.failure:
        return f"the citations could not be extracted: {task.failure}"
    if not score.pairs + score.unresolved:
        return "no citation was found."
    partial = sum(pair.outcome == "partial" for pair in lineage.pairs)
    in_part = f", {partial:,} supported in part" if partial else ""
    return (
        f"{counted(score.pairs + score.unresolved, 'citation')}: "
        f"{score.supported - partial:,} supported{in_part}, {score.unsupported:,} not supported, "
        f"{score.unknown + score.pending + score.unresolved:,} could not be checked."
    )


def _show_list(
    heading: str, entries: Sequence[Entry], rest_is_in: str, most: int = _MOST_LISTED
) -> None:
    if entries:
        show(f"\n{heading} ({sum(number for number, _ in entries):,})")
    for _, lines in entries[:most]:
        show("  - " + "\n    ".join(map(one_line, lines)))
    if rest := sum(number for number, _ in entries[most:]):
        show(f"  and {rest:,} more, which {rest_is_in}")


def _of_judged(pair: "TracedPair") -> Iterator[str]:
    yield _placed(pair.statement, pair.report_line, _WIDTH)
    yield pair.url or _EMPTY
    if pair.reason:
        yield pair.reason
    if pair.evidence and pair.evidence_found is not False:
        yield f"closest on the page: {one_line(without_link_targets(pair.evidence), _WIDTH)}"
    if pair.missing:
        yield f"not on the page: {', '.join(pair.missing)}"


def _unchecked(lineage: "Lineage") -> list[Entry]:
    """By source, since one page that fails takes all of its citations with it."""
    by_source: dict[tuple[str, str], list[tuple[str, int | None]]] = {}

    def add(verdict: str | None) -> None:
        for pair in lineage.pairs:
            if pair.verdict == verdict:
                source = (pair.url or _EMPTY, _why_unchecked(pair))
                by_source.setdefault(source, []).append((pair.statement, pair.report_line))

    # What is wrong with the report comes before what is pending on our side.
    add("unknown")
    for marker in lineage.unresolved:
        source = ("(no URL)", "the marker leads to no address in the report")
        by_source.setdefault(source, []).append((marker.statement, None))
    add(None)
    entries = []
    for source, (first, *others) in by_source.items():
        lines = [*source, _placed(*first, _WIDTH // 2)]
        if others:
            numbers = [str(n) for n in sorted({line for _, line in others if line})]
            where = f", on line{'s' * (len(numbers) > 1)} {listed(numbers)}" if numbers else ""
            lines.append(f"and {counted(len(others), 'more statement')}{where}")
        entries.append((1 + len(others), lines))
    return entries


def _placed(statement: str, line: int | None, width: int) -> str:
    return f"{f'line {line}: ' if line else ''}{one_line(statement, width)}"


def _why_unchecked(pair: "TracedPair") -> str:
    if pair.verdict is None:
        return f"pending: {pair.reason}"
    if pair.page_status == "ok":
        return pair.reason or "the judge gave no verdict"
    invented = "; possibly invented: the archive never saw it" * pair.possibly_invented
    return ": ".join(filter(None, [pair.page_status, pair.page_reason])) + invented
