"""What a model is shown of a report: all of it, or one part with the sources that it needs."""

import re
from collections import defaultdict

from fact_dagster.model import Report, Span

# A numbered or footnote entry, with the lines that follow it up to a blank one or the next entry.
_LABEL = (
    r"[ \t]*+(?:[-*+>][ \t]++)?\**+(?:\\?\[\^?([\w-]{1,40})\\?\]|[(（【]?(\d{1,4})\\?[.)）】、:\s])"
)
_ENTRY = re.compile(rf"^{_LABEL}.*+(?:\n(?!{_LABEL}|\s*$).*+){{0,3}}", re.MULTILINE)
_ADDRESS = re.compile(r"https?://[!-~]+")
_RANGE = re.compile(r"[\[【(,，^]\s?(\d{1,3})\s?[-–—~]\s?(\d{1,3})(?=[\]】),，^])")
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
_LONGEST_ENTRY = 1000


def text_with_annotations(report: Report) -> str:
    """Citations that came beside the text become links in it, so that the model can see them."""
    urls = defaultdict(list)
    for annotation in report.annotations:
        urls[annotation.span.end].append(annotation.url)
    pieces, done = [], 0
    for place in sorted(urls):
        links = "".join(f" [source]({url})" for url in dict.fromkeys(urls[place]))
        pieces += [report.text[done:place], links]
        done = place
    return "".join(pieces) + report.text[done:]


def part_with_sources(text: str, part: Span) -> str:
    """The part, and then each entry from elsewhere whose label occurs in it."""
    body = text[part.start : part.end]
    if len(body) == len(text):
        return text
    labels = _possible_labels(body)
    entries = [
        entry[0].strip()
        for entry in _ENTRY.finditer(text)
        if entry.start() < part.start or entry.end() > part.end
        if (entry[1] or entry[2]) in labels and _is_source(entry[0])
    ]
    return "\n\n---\n\n".join([body.rstrip(), "\n".join(entries)]) if entries else body


def _is_source(entry: str) -> bool:
    return bool(_ADDRESS.search(entry)) and len(_ADDRESS.sub("", entry)) <= _LONGEST_ENTRY


def _possible_labels(body: str) -> set[str]:
    """Any number may be a marker, since some reports cite with bare ones."""
    prose = re.sub("[⁰¹²³⁴-⁹⁻]+", r"[\g<0>]", _ADDRESS.sub(" ", body)).translate(_SUPERSCRIPTS)
    labels = {*re.findall(r"\d+", prose), *re.findall(r"\[\^?([\w-]{1,40})\\?\]", prose)}
    for first, last in set(_RANGE.findall(prose)):
        labels.update(map(str, range(int(first), int(last))))
    return labels
