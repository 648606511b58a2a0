import sys

from fact_dagster.cli import main

if __name__ == "__main__":
    sys.exit(main())
