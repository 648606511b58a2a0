"""Put an answer together so that each citation is either in its text or beside it, never both."""

import bisect
import itertools
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from fact_dagster.model import Annotation, Span
from fact_dagster.reports.replies.own_sources import OwnSources, Source, numbers_of, path_of
from fact_dagster.reports.replies.values import url_in

_BARE_MARKER = re.compile(r"(?<!\[)[\[【［]\^?\d{1,4}(?:[\]】］](?!\(http)|[,，†–-])|<sup>")
_OWN_SOURCE = re.compile(r"^[ \t*-]{0,8}\[\^?(\d{1,4})\](?!\().{0,500}?https?://", re.MULTILINE)
_SOURCES_HEADING = re.compile(
    r"^[#* ]{0,10}(?:sources|references|citations|works cited|参考文献|参考资料|来源)"
    r"[*:： ]{0,6}\r?$",
    re.IGNORECASE | re.MULTILINE,
)
_NUMBERED_SOURCE = re.compile(r"^ {0,3}(\d{1,4})[.)] .{0,500}?https?://", re.MULTILINE)
_MARKER = re.compile(
    r"\s*(?:\[(?:web:)?(?P<number>\d{1,4})\]|\[cite:[\d, ]+\]|【[^】]*】|\ue200[^\ue201]*\ue201)\s*"
)
_LONGEST_MARKER = 200
_WEB_PREFIX = re.compile(r"(?<=\[)web:(?=\d+\])")
_SPLIT_WORD = re.compile(r"[0-9A-Za-z]\.?[0-9A-Za-z]$")


@dataclass(frozen=True)
class Answer:
    text: str
    annotations: tuple[Annotation, ...] = ()
    source_keys: Mapping[str, str] = field(default_factory=dict)
    source_texts: Mapping[str, str] = field(default_factory=dict)


@dataclass
class Draft:
    """An answer as it is gathered from a reply's parts."""

    parts: list[str] = field(default_factory=list)
    length: int = 0
    claims: list[Annotation] = field(default_factory=list)
    sources: dict[int, str] = field(default_factory=dict)  # what each numbered marker means
    listed: list[Source] = field(default_factory=list)  # the record's own sources, in order
    placed: list[tuple[Span, Source]] = field(default_factory=list)  # and those cited in a place

    def add(self, text: str, claims: Iterable[Annotation] = ()) -> None:
        """The claims' spans count from the start of `text`."""
        for claim in claims:
            span = Span(self.length + claim.span.start, self.length + claim.span.end)
            self.claims.append(Annotation(span, claim.url))
        self.parts.append(text)
        self.length += len(text)

    def end_paragraph(self) -> None:
        if self.parts and not self.parts[-1].endswith("\n\n"):
            self.add("\n\n")

    def finish(self) -> Answer:
        text = "".join(self.parts)
        own = self._own_sources(text)
        cuts = {Span(found.start(), found.end() - 1) for found in re.finditer("\r\n", text)}
        if self.sources:
            cuts |= {Span(*found.span()) for found in _WEB_PREFIX.finditer(text)}
        annotations = []
        own_list = _own_list(text)
        for claim in dict.fromkeys(self.claims):
            start, end = claim.span
            if own_list.start <= start < own_list.end:
                continue  # an entry in the list of sources claims nothing
            marker = end - start < _LONGEST_MARKER and _MARKER.fullmatch(text, start, end)
            if marker and marker["number"] and int(marker["number"]) in self.sources:
                continue
            if marker:
                cuts.add(Span(start, start + len(marker[0].rstrip())))
                claim = Annotation(Span(start, start), claim.url)
            elif start and _SPLIT_WORD.search(text, max(0, start - 2), start + 1):
                # A vendor took the dot in "4.0" for a sentence's end, so only the end is sure.
                claim = Annotation(Span(end, end), claim.url)
            annotations.append(claim)
        answer = _without(sorted(cuts), text, annotations)
        text = answer.text + self._source_list(answer.text)
        return replace(answer, text=text, source_keys=own.keys, source_texts=own.texts)

    def _own_sources(self, text: str) -> OwnSources:
        own = OwnSources()
        if self.placed:
            named = [s if s.name else s._replace(id="document") for _, s in self.placed]
            for (span, _), key in zip(self.placed, own.add_all(named), strict=True):
                self.claims.append(Annotation(span, key))
        elif self.listed:
            numbers = numbers_of(self.listed, text)
            own.add_list(self.listed, numbers)
            # Both must count alike, so this list takes the place of another one of URLs.
            urls = {n: key for n in numbers if url_in({"url": (key := own.keys.get(str(n), ""))})}
            paths = {n: path_of(source) for n, source in zip(numbers, self.listed, strict=True)}
            self.sources = {n: path for n, path in paths.items() if path} | urls or self.sources
            own.keys = own.keys if own.texts else {}
        return own

    def _source_list(self, text: str) -> str:
        # A reply that cites nothing keeps its list too, so that the user is told why it scores 0.
        is_uncited = bool(text.strip()) and not self.claims and "://" not in text
        if not self.sources or not (is_uncited or _BARE_MARKER.search(text)):
            return ""
        numbered = _NUMBERED_SOURCE.findall(text, *_own_list(text))
        # The text's own list decides what its markers mean.
        listed = {int(number) for number in [*_OWN_SOURCE.findall(text), *numbered]}
        entries = [
            f"[{number}] {'%20'.join(url.split())}\n"
            for number, url in sorted(self.sources.items())
            if url and number not in listed
        ]
        return "\n\n## Sources\n\n" + "\n".join(entries) if entries else ""


def _own_list(text: str) -> Span:
    """The section in which the text lists its sources; empty if it has none."""
    heading = _SOURCES_HEADING.search(text)
    if heading is None:
        return Span(0, 0)
    following = text.find("\n#", heading.end())
    return Span(heading.start(), len(text) if following < 0 else following)


def _without(cuts: Sequence[Span], text: str, annotations: Iterable[Annotation]) -> Answer:
    """Take the sorted cuts out of the text, and move the spans to match."""
    kept: list[Span] = []
    position = 0
    for cut in [*cuts, Span(len(text), len(text))]:
        kept.append(Span(position, max(position, cut.start)))
        position = max(position, cut.end)
    new_starts = [0, *itertools.accumulate(end - start for start, end in kept)]

    def moved(offset: int) -> int:
        index = bisect.bisect_right(kept, offset, key=lambda span: span.start) - 1
        return new_starts[index] + min(offset, kept[index].end) - kept[index].start

    return Answer(
        "".join(text[start:end] for start, end in kept).replace("\r", "\n"),
        tuple(Annotation(Span(*map(moved, each.span)), each.url) for each in annotations),
    )
