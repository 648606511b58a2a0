"""The verdicts that a stage file carries."""

from collections.abc import Sequence

from fact_dagster.methods import Judge
from fact_dagster.model import Label, Recorded


class RecordedJudge(Judge):
    tells_partial = False  # unless its verdicts say so

    def judge(self, statements: Sequence[str], page: str) -> list[Label]:
        return [Label(None, reason="no verdict was recorded")] * len(statements)


def recorded_labels(recorded: Recorded | None) -> list[Label]:
    """In the order of the recorded pairs."""
    if recorded is None:
        return []
    return [
        Label(pair.verdict, pair.partial, model=recorded.judge, contradicted=pair.contradicted)
        if pair.verdict
        else Label(None, reason=pair.error or "no verdict was recorded")
        for pair in recorded.pairs
    ]
