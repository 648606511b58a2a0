"""What a check is, and how Great Expectations runs it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import pandas as pd

from fact_dagster.reference import Window
from fact_dagster.store.schema import Table


@dataclass(frozen=True)
class Subject:
    """The rows that a check looks at: a step's new ones, and the stored ones upstream."""

    window: Window
    units: pd.DataFrame  # the (system, judge) of each result
    frame: Callable[[Table], pd.DataFrame]


@dataclass(frozen=True)
class Expect:
    kind: str  # a class in great_expectations.expectations
    arguments: dict[str, Any]
    complaint: str  # said of a row that fails; {column} is its value there


@dataclass(frozen=True)
class Check:
    name: str
    description: str
    blocking: bool
    rows: Callable[[Subject], pd.DataFrame]  # each has a `system`
    expectations: Sequence[Expect]
    across_systems: bool = False


def between(column: str, low: float | None, high: float | None, complaint: str) -> Expect:
    arguments = {"column": column, "min_value": low, "max_value": high}
    return Expect("ExpectColumnValuesToBeBetween", arguments, complaint)


def absent(column: str, complaint: str) -> Expect:
    return Expect("ExpectColumnValuesToBeNull", {"column": column}, complaint)


def equal(column: str, other: str, complaint: str) -> Expect:
    arguments = {"column_A": column, "column_B": other, "ignore_row_if": "neither"}
    return Expect("ExpectColumnPairValuesToBeEqual", arguments, complaint)


def declared_check(table: Table) -> Check:
    """The key, the required columns, the allowed values and the ranges that a table declares."""
    if len(table.key) == 1:
        expects = [Expect("ExpectColumnValuesToBeUnique", {"column": table.key[0]}, "repeated key")]
    else:
        key = {"column_list": list(table.key)}
        expects = [Expect("ExpectCompoundColumnsToBeUnique", key, "repeated key")]
    for column in table.light_columns:
        name = column.name
        if column.allowed:
            values = {"column": name, "value_set": list(column.allowed)}
            expects.append(Expect("ExpectColumnValuesToBeInSet", values, f"{name} is {{{name}}}"))
        if column.minimum is not None:
            expects.append(between(name, column.minimum, column.maximum, f"{name} is {{{name}}}"))
    # One expectation for all required columns: each costs a fixed tenth of a second.
    required = [c.name for c in table.light_columns if not c.nullable and c.name != "run_id"]

    def rows(subject: Subject) -> pd.DataFrame:
        frame = subject.frame(table)
        empty = frame[required].isna()
        return frame.assign(empty_column=empty.idxmax(axis=1).where(empty.any(axis=1)))

    return Check(
        f"{table.name}_are_well_formed",
        f"Each row of {table.name} has a unique key, its required values, and values in range.",
        blocking=True,
        rows=rows,
        expectations=[*expects, absent("empty_column", "{empty_column} is null")],
    )


def offenders(frame: pd.DataFrame, expectations: Sequence[Expect]) -> dict[int, Expect]:
    """The first expectation that each failing row breaks, by the row's position."""
    if frame.empty:
        return {}
    import great_expectations as gx

    batch = _batches().get_batch({"dataframe": _plain(frame)})
    suite = gx.ExpectationSuite(
        name="check",
        expectations=[
            getattr(gx.expectations, expect.kind)(**expect.arguments, meta={"number": number})
            for number, expect in enumerate(expectations)
        ],
    )
    outcome = batch.validate(suite, result_format="COMPLETE")
    broken: dict[int, Expect] = {}
    for result in sorted(outcome.results, key=lambda r: r.expectation_config.meta["number"]):
        if not result.success:
            # An expectation that could not be worked out fails without naming rows.
            for position in result.result.get("unexpected_index_list") or range(len(frame)):
                broken.setdefault(position, expectations[result.expectation_config.meta["number"]])
    return broken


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
