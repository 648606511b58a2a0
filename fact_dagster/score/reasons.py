"""Why a pair came out as it did, in the words that the terminal and the page share."""

from fact_dagster.methods import RECORDED
from fact_dagster.model import Label
from fact_dagster.score.lineage import TracedPair


def reason_for(pair: TracedPair) -> str | None:
    """The judge's reason, or else that it gave none. None where nothing needs explaining.

    The figures and names that the page lacks, and a page that is not usable, are told apart.
    """
    if pair.reason and not (pair.verdict == "unknown" and pair.page_status != "ok"):
        return pair.reason
    if pair.kind == "supported" or pair.missing or pair.verdict is None:
        return None
    is_recorded = pair.judge == RECORDED
    if pair.outcome == "unknown":
        said = "The recorded verdict is" if is_recorded else "The judge answered"
        return f"{said} 'unknown', with no reason, though the page has text."
    if pair.verdict == "unknown":
        return None
    return "No reason was recorded." if is_recorded else "The judge gave no reason."


def also_missing(label: Label | TracedPair) -> str:
    """The figures and names that the page lacks, unless the reason names them all."""
    is_said = all(one in (label.reason or "") for one in label.missing)
    return "" if is_said else ", ".join(label.missing)
