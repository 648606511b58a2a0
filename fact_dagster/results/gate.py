"""Whether a comparison shows a drop, for an agent's CI."""

from collections.abc import Iterator, Sequence

from fact_dagster.errors import InputError
from fact_dagster.store.schema import Row
from fact_dagster.text.phrases import counted


def gate(comparison: Row, max_drop: float, rates: Sequence[str]) -> Row:
    """`result` is `dropped`, `passed`, or `undecided` where a drop could have gone unseen."""
    if differences := comparison["method_differences"]:
        raise InputError(
            f"--max-drop needs scores made by one method, but {'; '.join(differences)}. "
            "Measure both alike, and export the baseline again."
        )
    # Rounded, so that a drop of exactly N points is not beyond N.
    beyond = [r for r in rates if round(-100 * (comparison[r]["difference"] or 0), 8) > max_drop]
    dropped = [rate for rate in beyond if (comparison[rate]["high"] or 0) < 0]
    doubts = list(_doubts(comparison, rates))
    falls = {r: f"{r} fell by {-100 * comparison[r]['difference']:.2f} points" for r in beyond}
    if dropped:
        result = "dropped"
        reasons = [f"{falls[r]}, beyond {max_drop:g}, and its interval excludes 0" for r in dropped]
    elif doubts:
        result, reasons = "undecided", doubts
    else:
        result = "passed"
        reasons = [
            f"{falls[rate]}, but its interval includes 0"
            if rate in beyond
            else f"{rate} shows no drop beyond {max_drop:g}"
            for rate in rates
        ]
    return {
        "result": result,
        "max_drop": max_drop,
        "rates": list(rates),
        "dropped": dropped,
        "reasons": reasons,
    }


def _doubts(comparison: Row, rates: Sequence[str]) -> Iterator[str]:
    for side in ("a", "b"):
        if comparison[side]["incomplete"]:
            yield f"{side.upper()} is incomplete"
    unmatched = comparison["unmatched"]
    if lost := len(unmatched["only_in_a"]) + len(unmatched["other_prompt"]):
        yield f"B has no match for {counted(lost, 'task')} of the baseline"
    for rate in rates:
        if comparison[rate]["high"] is None:
            yield f"{rate} has no interval, since it rests on fewer than two tasks"
