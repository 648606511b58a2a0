"""A table as data. Its DDL, frame type, column checks, UI schema and docs are made from this."""

from dataclasses import dataclass
from typing import Any

Row = dict[str, Any]


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    description: str
    nullable: bool = False
    allowed: tuple[str, ...] = ()
    minimum: float | None = None
    maximum: float | None = None
    # Says where a row came from, not what was measured, so later steps do not depend on it.
    provenance: bool = False
    # Long text: kept out of frames and previews.
    bulky: bool = False


@dataclass(frozen=True)
class Table:
    name: str
    description: str
    key: tuple[str, ...]
    columns: tuple[Column, ...]

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def light_columns(self) -> list[Column]:
        return [column for column in self.columns if not column.bulky]

    @property
    def ddl(self) -> str:
        # No constraints: a step that fails its checks keeps its rows, to be looked at.
        # Long text is left uncompressed, so that one page is read without its neighbours.
        columns = ", ".join(
            f'"{c.name}" {c.type}' + " USING COMPRESSION uncompressed" * c.bulky
            for c in self.columns
        )
        return f"CREATE TABLE {self.name} ({columns})"


def text(name: str, description: str, **traits: Any) -> Column:
    return Column(name, "VARCHAR", description, **traits)


def texts(name: str, description: str, **traits: Any) -> Column:
    return Column(name, "VARCHAR[]", description, **traits)


def count(name: str, description: str, **traits: Any) -> Column:
    return Column(name, "BIGINT", description, minimum=0, **traits)


def rate(name: str, description: str) -> Column:
    return Column(name, "DOUBLE", description, nullable=True, minimum=0, maximum=1)


def flag(name: str, description: str, **traits: Any) -> Column:
    return Column(name, "BOOLEAN", description, **traits)


def moment(name: str, description: str, **traits: Any) -> Column:
    return Column(name, "TIMESTAMP", f"{description}, in UTC", **traits)


WINDOW = text("window", "The collection window")
SYSTEM = text("system", "The system that wrote the reports")
TASK_ID = text("task_id", "The task that the report answers")
JUDGE = text("judge", "The judge, with its settings")
RUN_ID = text("run_id", "The Dagster run that wrote the row", provenance=True)
