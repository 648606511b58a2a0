import sys

from fact_dagster.cli import program

if __name__ == "__main__":
    sys.exit(program())
