"""The validator's process: it answers each frame on standard input with the rows that fail."""

import gc
import pickle
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import Any

import pandas as pd

from fact_dagster.checks.validator import Expectation


def serve() -> None:
    answers, sys.stdout = sys.stdout.buffer, sys.stderr  # nothing printed may mix with them
    gc.disable()  # the import makes a million objects, and next to no garbage
    with suppress(Exception):  # it fails again, and is reported, at the first question
        _batches()
    gc.freeze()
    gc.enable()
    while True:
        frame, expectations = pickle.load(sys.stdin.buffer)
        try:
            pickle.dump(_failing_rows(frame, expectations), answers)
        except Exception as error:
            pickle.dump(repr(error), answers)
        answers.flush()


def _failing_rows(frame: pd.DataFrame, expectations: Sequence[Expectation]) -> list[list[int]]:
    import great_expectations as gx

    suite = gx.ExpectationSuite(
        name="check",
        expectations=[
            getattr(gx.expectations, kind)(**arguments, meta={"number": number})
            for number, (kind, arguments) in enumerate(expectations)
        ],
    )
    batch = _batches().get_batch({"dataframe": _plain(frame)})
    failing: list[list[int]] = [[] for _ in expectations]
    for result in batch.validate(suite, result_format="COMPLETE").results:
        if not result.success:
            # An expectation that could not be worked out fails without naming rows.
            positions = result.result.get("unexpected_index_list") or range(len(frame))
            failing[result.expectation_config.meta["number"]] = list(positions)
    return failing


def _plain(frame: pd.DataFrame) -> pd.DataFrame:
    """Great Expectations compares NumPy's types, and stumbles on pandas' own nulls."""
    numbers = frame.select_dtypes(["Int64", "Float64"]).columns
    return frame.astype(dict.fromkeys(numbers, "float64")).reset_index(drop=True)


@cache
def _batches() -> Any:
    import great_expectations as gx
    from great_expectations.data_context.types import base

    config = base.DataContextConfig(
        store_backend_defaults=base.InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
        analytics_enabled=False,
        progress_bars=base.ProgressBarsConfig(globally=False),
    )
    context = gx.get_context(project_config=config, mode="ephemeral")
    asset = context.data_sources.add_pandas("steps").add_dataframe_asset("rows")
    return asset.add_batch_definition_whole_dataframe("all")


if __name__ == "__main__":
    with suppress(EOFError):
        serve()
