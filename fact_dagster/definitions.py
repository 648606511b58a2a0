"""What `workspace.yaml` loads: the definitions, on the home that FACT_HOME names."""

from fact_dagster.defs.build import build_definitions
from fact_dagster.store.home import Home

defs = build_definitions(Home.at())
