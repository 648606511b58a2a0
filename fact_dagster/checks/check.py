"""What a check is, and which rows break it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from fact_dagster.checks.validator import VALIDATOR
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

    @property
    def columns(self) -> list[str]:
        named = (self.arguments.get(name) for name in ("column", "column_A", "column_B"))
        return [*filter(None, named), *self.arguments.get("column_list", ())]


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
    # One expectation for all required columns: each has a fixed cost.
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
    columns = list(dict.fromkeys(name for one in expectations for name in one.columns))
    asked = [(one.kind, one.arguments) for one in expectations]
    failing = VALIDATOR.failing_rows(frame[columns], asked)
    broken: dict[int, Expect] = {}
    for expect, positions in zip(expectations, failing, strict=True):
        for position in positions:
            broken.setdefault(position, expect)
    return broken
