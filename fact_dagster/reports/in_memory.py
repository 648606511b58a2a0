"""A report and its sources as a program hands them over."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from fact_dagster.errors import InputError
from fact_dagster.model import Report
from fact_dagster.reports.fields import unix_lines
from fact_dagster.reports.limits import MAX_REPORT_CHARS
from fact_dagster.text.language import detect_language
from fact_dagster.text.safe import storable

Sources = Mapping[Any, str] | Sequence[str | Mapping[str, str]]

_URL = re.compile(r"https?://\S+", re.IGNORECASE)


def report_of_text(text: str, source_keys: Mapping[str, str]) -> Report:
    if not isinstance(text, str):
        raise InputError(f"The report must be a string of text, not {type(text).__name__}")
    if len(text) > MAX_REPORT_CHARS:
        raise InputError(f"The report is longer than the limit of {MAX_REPORT_CHARS:,} characters")
    text = storable(unix_lines(text))
    return Report("report", text, detect_language(text), source_keys=source_keys)


def read_sources(sources: Sources) -> tuple[dict[str, str], dict[str, str]]:
    """The source that each label stands for, and each source's text."""
    if isinstance(sources, str | bytes) or not isinstance(sources, Mapping | Sequence):
        raise InputError(f"sources must be a mapping or a list, not {type(sources).__name__}")
    keys, texts = {}, {}
    for name, source in sources.items() if isinstance(sources, Mapping) else enumerate(sources, 1):
        label = key = str(name).strip()
        text: object = source
        if isinstance(source, Mapping) and source.keys() & {"url", "text"}:
            key, text = str(source.get("url") or key).strip(), source.get("text")
        elif not isinstance(source, str):
            raise InputError(f"Source {name} must be its text, not {type(source).__name__}")
        elif _URL.fullmatch(source.strip()) and not _URL.match(label):
            key, text = source.strip(), None
        if not _URL.match(label):
            keys[label] = key
        if isinstance(text, str):
            texts[key] = storable(unix_lines(text))
        elif text is not None:
            raise InputError(f"The text of source {name} is {type(text).__name__}, not a string")
    return keys, texts
