"""Give a status to page text that was fetched earlier, or by someone else."""

import re

from fact_dagster.fetch.classify import Finding, classify
from fact_dagster.fetch.reader_warnings import classify_read, target_status
from fact_dagster.model import PAGE_STATUSES, Page
from fact_dagster.text.safe import one_line

_FAILED = "scrape failed:"
_READER_HEADER = re.compile(
    r"\s*(?:Title:(?P<title>[^\n]*)\s*)?URL Source:(?P<notes>.{0,3000}?)\nMarkdown Content:", re.S
)
_WARNING_LINE = re.compile(r"^Warning: .*", re.M)


def recorded_page(url: str, text: str) -> Page:
    head = text[:4000]
    warning = ""
    if head.lstrip().startswith(_FAILED):
        finding = _failure(head.lstrip().removeprefix(_FAILED).strip())
    elif header := _READER_HEADER.match(head):
        warning = header["notes"]
        finding = classify_read(header["title"] or "", text[header.end() :], warning)
    elif line := _WARNING_LINE.match(head):
        warning = line[0]
        finding = classify_read("", text, warning)
    else:
        finding = classify(text)
    return Page(url, "recorded", *finding, text, http_status=target_status(warning))


def _failure(message: str) -> Finding:
    """Our own exports name the status. The release's scripts give only an exception's text."""
    name, _, reason = message.partition(":")
    for status in PAGE_STATUSES:
        if status == name and status != "ok":
            return Finding(status, one_line(reason, 500))
    return Finding("unreachable", f"the recorded scrape failed: {one_line(message, 200)}")
