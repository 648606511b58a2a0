"""Joins the steps to the store: what is due, running it, checking it and committing it."""
