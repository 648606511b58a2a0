load_from:
  - python_module: fact_dagster.definitions
