"""Check whether the citations in AI research reports hold."""
