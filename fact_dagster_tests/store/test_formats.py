"""What a released version stored opens in this one."""

import runpy
from pathlib import Path

import duckdb
import pytest

from fact_dagster.store.home import Home
from fact_dagster_tests.harness import query

HERE = Path(__file__).parent
SHAPE = (
    "SELECT table_name, column_name, data_type FROM duckdb_columns() "
    "WHERE database_name = 'fact' ORDER BY ALL"
)


# Each file is a released format's schema. Add one with each migration, and never edit one.
@pytest.mark.parametrize("schema", sorted(HERE.glob("format_*.sql")), ids=lambda file: file.stem)
def test_a_released_format_migrates_to_the_declared_tables(schema):
    Path("old").mkdir()
    with duckdb.connect("old/fact.duckdb") as db:
        db.execute(schema.read_text("utf-8"))
    with Home.at("new").writing():
        pass
    assert query(SHAPE, home="old") == query(SHAPE, home="new") != []


def test_a_filled_home_is_whole_until_a_row_is_lost():
    script = runpy.run_path(HERE.parents[1] / "scripts" / "fill_home.py")
    home = Home.at("filled")
    script["fill"](home.path)
    script["check"](home.path)
    with home.writing() as db:
        db.execute("DELETE FROM snapshots WHERE status = 'dead'")
    with pytest.raises(SystemExit, match="snapshots"):
        script["check"](home.path)
