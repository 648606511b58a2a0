"""What the UI shows of a window's scores."""

import pandas as pd

from fact_dagster.defs.declared import markdown_table
from fact_dagster.pipeline.run import Run
from fact_dagster.results.scores import read_scores
from fact_dagster.text.phrases import percent


def score_summary(run: Run, frame: pd.DataFrame) -> dict[str, object]:
    with run.home.reading() as db:
        scores = read_scores(db, window=run.window.name)
    rows = [
        [
            *(score["system"], score["judge"], percent(score["c_acc"])),
            *(percent(score["valid_rate"]), score["pairs"], " ".join(score["caveats"])),
        ]
        for score in scores
    ]
    return {"scores": markdown_table(["system", "judge", "c_acc", "valid_rate", "pairs", ""], rows)}
