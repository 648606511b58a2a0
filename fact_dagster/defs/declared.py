"""What a table's declaration gives an asset: its frame type, column schema and preview."""

from collections.abc import Sequence

import dagster as dg
import pandas as pd
from dagster_pandas import PandasColumn, create_dagster_pandas_dataframe_type

from fact_dagster.store.schema import Column, Row, Table
from fact_dagster.text.safe import for_markdown

_PREVIEW_ROWS = 10
_DTYPES = {"VARCHAR": "string", "BIGINT": "Int64", "DOUBLE": "Float64", "BOOLEAN": "boolean"}


def frame_type(table: Table) -> dg.DagsterType:
    made: dg.DagsterType = create_dagster_pandas_dataframe_type(
        name=table.name.title().replace("_", "") + "Frame",
        description=table.description,
        columns=[_pandas_column(column) for column in table.light_columns],
    )
    return made


def _pandas_column(column: Column) -> object:
    nulls = {"ignore_missing_vals": True} if column.nullable else {"non_nullable": True}
    bounds = {"min_value": column.minimum, "max_value": column.maximum}
    bounds = {name: bound for name, bound in bounds.items() if bound is not None}
    if column.allowed:
        return PandasColumn.categorical_column(
            column.name, set(column.allowed), {"string"}, **nulls
        )
    if column.type == "VARCHAR":
        return PandasColumn.string_column(column.name, **nulls)
    if column.type in ("BIGINT", "DOUBLE"):
        return PandasColumn.numeric_column(column.name, **bounds, **nulls)
    if column.type == "BOOLEAN":
        return PandasColumn.boolean_column(column.name, **nulls)
    return PandasColumn.exists(column.name, **nulls)


def definition_metadata(table: Table) -> dict[str, object]:
    columns = [
        dg.TableColumn(
            column.name,
            column.type,
            column.description + (f": {', '.join(column.allowed)}" if column.allowed else ""),
            dg.TableColumnConstraints(nullable=column.nullable, unique=table.key == (column.name,)),
        )
        for column in table.columns
    ]
    return {"dagster/table_name": table.name, "dagster/column_schema": dg.TableSchema(columns)}


def markdown_table(
    header: Sequence[str], rows: Sequence[Sequence[object]]
) -> dg.MetadataValue[str]:
    def line(cells: Sequence[object]) -> str:
        shown = (
            "" if cell is None else round(cell, 3) if isinstance(cell, float) else cell
            for cell in cells
        )
        return f"| {' | '.join(for_markdown(str(cell), 140) for cell in shown)} |"

    return dg.MetadataValue.md(
        "\n".join([line(header), "|---" * len(header) + "|", *map(line, rows)])
    )


def preview(rows: Sequence[Row], columns: Sequence[str]) -> dg.MetadataValue[str]:
    return markdown_table(
        columns, [[row[name] for name in columns] for row in rows[:_PREVIEW_ROWS]]
    )


def frame_of(table: Table, rows: Sequence[Row]) -> pd.DataFrame:
    """Without the long texts. The types hold for an empty frame too."""
    return pd.DataFrame(
        {
            column.name: pd.Series(
                [row.get(column.name) for row in rows], dtype=_DTYPES.get(column.type, "object")
            )
            for column in table.light_columns
        }
    )
