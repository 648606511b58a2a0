"""Markdown from plain text."""

import re

_INDENT = re.compile(r"^(?: {4}|\t)[ \t]*", re.MULTILINE)


def plain_to_markdown(text: str) -> str:
    """An indented paragraph is prose here, where Markdown would take it for code."""
    return _INDENT.sub("   ", text)
