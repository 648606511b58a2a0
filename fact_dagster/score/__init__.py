"""FACT's arithmetic: from each task's verdicts to a system's scores."""
