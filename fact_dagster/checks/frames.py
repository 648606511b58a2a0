"""Rows as typed pandas frames."""

from collections.abc import Sequence

import pandas as pd

from fact_dagster.store.schema import Row, Table

DTYPES = {"VARCHAR": "string", "BIGINT": "Int64", "DOUBLE": "Float64", "BOOLEAN": "boolean"}


def frame_of(table: Table, rows: Sequence[Row]) -> pd.DataFrame:
    """Without the long texts. The types hold for an empty frame too."""
    return pd.DataFrame(
        {
            column.name: pd.Series(
                [row.get(column.name) for row in rows], dtype=DTYPES.get(column.type, "object")
            )
            for column in table.light_columns
        }
    )
