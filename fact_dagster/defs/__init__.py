"""Assets, checks, partitions, resources and jobs. Only this package imports Dagster."""

import warnings

from dagster import BetaWarning, PreviewWarning

# Checks per partition and dagster-pandas' types are marked so; users can do nothing about it.
warnings.filterwarnings("ignore", ".*partitions_def.*", PreviewWarning)
warnings.filterwarnings("ignore", ".*(Pandas|pandas|Constraint).*", BetaWarning)
