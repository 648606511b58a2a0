"""Classify text that came through Jina Reader, which reports a page's faults as warnings."""

import re

from fact_dagster.fetch.classify import Finding, classify, classify_reply, has_prose

_TARGET_ERROR = re.compile(r"Target URL returned error (\d{3})")
_UNRENDERED = re.compile("not yet fully loaded|iframe|shadow DOM")


def target_status(warning: str) -> int | None:
    match = _TARGET_ERROR.search(warning)
    return int(match[1]) if match else None


def classify_read(title: str, content: str, warning: str) -> Finding:
    text = f"{title}\n\n{content}"
    if status := target_status(warning):
        return classify_reply(status, text)
    finding = classify(text)
    if finding.status != "ok":
        return finding
    # Reader only guesses at these, on any short page.
    if "requiring CAPTCHA" in warning and not has_prose(content, 100):
        return Finding("blocked", "a bot wall: Jina Reader met a CAPTCHA")
    if _UNRENDERED.search(warning) and not has_prose(content, 25):
        return Finding("unreadable", "Jina Reader could not render the page's content")
    body = classify(content)
    return body if body.status == "unreadable" else finding
