"""The pages that are served on this machine: the report, and the labelling page."""
