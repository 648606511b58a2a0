"""The step that decides whether a page supports a statement."""
