"""A report's lines, grouped and read as if each group were an entry of a source list."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from fact_dagster.extract.addresses import url_of
from fact_dagster.extract.inline import Inline, read_inline
from fact_dagster.extract.labels import labels_in, normal_label
from fact_dagster.extract.lines import Line
from fact_dagster.extract.words import SOURCE_HEADING, SOURCE_LABEL, count_words
from fact_dagster.model import Span

_DEFINITION = re.compile(r"\[(\^[^\[\]\s]+|[^\[\]]{1,100}(?=\]:\s*<?(?:\w+:\S|www\.|[#/])))\]:\s*")
_BRACKETED = re.compile(
    r"(?:<a [^<>]*>(?:</a>)?|<sup>|[*|\s])*+"
    r"\\?[\[【［〔]([^\[\]【】［］]{1,40})[\]】］〕](?!\(http)"
    r"(?:</sup>|</a>|[*,:：.|\s])*+"
)
_NUMBERED = re.compile(
    r"[*|\s]*+(?:[(（](\d{1,4})[)）]|<sup>(\d{1,4})</sup>|\^(\d{1,4})\^?|([⁰¹²³⁴-⁹]{1,4})"
    r"|((?:source\s|ref\s|来源|s)?\d{1,4})(?:\\?[.)、:：．](?!\d)|\s*\||\s(?=http)))"
    r"[*\s]*+",
    re.IGNORECASE,
)
_RUN_IN_LABEL = re.compile(
    rf"[*_]*{SOURCE_LABEL}[*_]*[:：][*_\s]*(?=\\?\[\d+\\?\] )", re.IGNORECASE
)
_RUN_IN_ENTRY = re.compile(r"(?<=\s)\[(\d{1,3})\]\s")
_ONLY_URL = re.compile(r"<?https?://\S+|\[https?://\S+\]\(\S+\)")
_LEADING_URL = re.compile(r"https?://\S+")
_FILE_NAME_END = re.compile(r"\.(?:pdf|docx?|xlsx?|pptx?|html?|aspx?)(?:[?#]\S*)?(?= |$)", re.I)
_YEAR = re.compile(r"(?<![\d/.-])((?:19|20)\d\d[a-z]?)(?![\d/])|\b(n\.d\.)")
_FIRST_AUTHOR = re.compile(r"[^,，、.(（:：&]{2,60}")
_ASIDE_AT_END = re.compile(r"[(（][^()（）]*\Z")
_BOLD_TITLE = re.compile(r"\*\*[^*]+\*\*\s*(?:\([^()]*\))?[\s—–-]+<?https?://")


@dataclass(slots=True)
class Entry:
    lines: list[Line]
    labels: tuple[str, ...]
    bracketed: bool
    defines: bool  # written as a footnote or as the definition of a reference-style link
    is_footnote: bool
    span: Span  # of what follows the labels
    written: str
    inline: Inline
    url: str | None
    role: Literal["body", "source", "attribution"] = "body"

    def cites(self) -> bool:
        """Whether it holds a marker, as prose does and a source's title seldom does."""
        marks = self.inline.marks
        if self.labels and marks and (marks[-1].url or (marks[0].url and marks[0].start == 0)):
            return False
        return any(mark.url is None for mark in marks)

    def is_bare_link(self) -> bool:
        return self.url is not None and count_words(self._outside_links()) == 0

    def is_title_and_link(self) -> bool:
        return self.is_bare_link() or _BOLD_TITLE.match(self.written) is not None

    def is_work(self) -> bool:
        return self.url is not None and not self.is_claim()

    def is_claim(self) -> bool:
        """A sentence with a link in brackets after it."""
        marks, text = self.inline.marks, self.inline.text
        if not marks or not text.rstrip().endswith((").", "）。", ")。")):
            return False
        before = text[: marks[-1].start]
        return bool(_ASIDE_AT_END.search(before[-200:])) and count_words(before) > 3

    def link_titles(self) -> list[str]:
        return [self.inline.text[m.start : m.end] for m in self.inline.marks if m.form == "link"]

    def authors(self) -> Iterator[tuple[str, str]]:
        """The names and year by which an author-year citation could mean this entry."""
        text = self.inline.text[:400].strip()
        author, year = _FIRST_AUTHOR.match(text), _YEAR.search(text)
        if author and year and year.start() > 0 and not text.startswith("http"):
            name = (
                re.sub(r" (?:et al|and ).*|等$", "", author[0][: year.start()]).casefold().split()
            )
            name = [word for word in name if len(word) > 1]
            for key in dict.fromkeys([" ".join(name), *name[-1:], *name[:1]]):
                yield key, year[0]

    def _outside_links(self) -> str:
        edges = [0, *(at for m in self.inline.marks for at in (m.start, m.end)), None]
        return " ".join(self.inline.text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))


def read_entries(text: str, lines: list[Line]) -> list[Entry]:
    entries = [_entry(text, group) for group in _groups(text, lines)]
    _mend_urls_with_spaces([entry for entry in entries if entry.bracketed or entry.defines])
    return entries


def _groups(text: str, lines: list[Line]) -> list[list[Line]]:
    groups: list[list[Line]] = []
    in_list = labelled = has_url = has_text = False
    for whole in lines:
        for line in _split_run_in(text, whole):
            labels, after = _labels(text, line)
            rest = text[after : line.end]
            if not groups or line.kind != "text" or groups[-1][0].kind != "text":
                opens = True
            elif line.first:
                # ChatGPT and others put the URL in a paragraph of its own, under the title.
                is_url = not labels and _ONLY_URL.fullmatch(rest) is not None
                in_brackets = labelled and not groups[-1][0].number
                opens = not (is_url and (in_brackets or (labelled and not has_url)))
            elif labels:
                is_plain_entry = _LEADING_URL.match(rest) or _DEFINITION.match(text, line.start)
                opens = has_text and bool(in_list or is_plain_entry)
            else:
                above = text[groups[-1][-1].start : groups[-1][-1].end]
                opens = _announces(rest) or (len(groups[-1]) == 1 and _announces(above))
                opens = opens or (labelled and has_url and _BRACKETED.match(rest[-6:]) is not None)
            if opens:
                groups.append([])
                labelled, has_url, has_text = bool(labels), False, False
                in_list = labelled or _announces(rest)
            groups[-1].append(line)
            has_url, has_text = has_url or "://" in rest, has_text or bool(rest)
            in_list = in_list and (has_url or not line.item)
    return groups


def _announces(line: str) -> bool:
    title = line.strip("*_:： ")
    return len(title) < 40 and not title[:1].islower() and bool(SOURCE_HEADING.fullmatch(title))


def _split_run_in(text: str, line: Line) -> list[Line]:
    """A list run into one line, as in "Sources: [1] url [2] url", gets a line for each entry."""
    label = _RUN_IN_LABEL.match(text, line.start, line.end)
    first = label.end() if label else line.start
    if line.kind != "text" or not text.startswith("[1] ", first):
        return [line]
    starts = [first]
    for found in _RUN_IN_ENTRY.finditer(text, first + 1, line.end):
        if int(found[1]) == len(starts) + 1 and "://" in text[starts[-1] : found.start()][-2000:]:
            starts.append(found.start())
    if "://" not in text[starts[-1] : line.end] or (len(starts) == 1 and not label):
        return [line]
    ends = [*starts[1:], line.end]
    return [Line("text", start, end, line.depth) for start, end in zip(starts, ends, strict=True)]


def _labels(text: str, line: Line, end: int | None = None) -> tuple[tuple[str, ...], int]:
    """The labels that open a line, and where the rest of it starts."""
    end = end or line.end
    if line.kind == "heading":
        return (), line.start
    if found := _DEFINITION.match(text, line.start, end):
        return (normal_label(found[1]),), found.end()
    labels: list[str] = []
    at = line.start
    while (found := _BRACKETED.match(text, at, end)) and (more := labels_in(found[1])):
        if labels and len(more[0]) > 3:
            break
        labels += more
        at = found.end()
    if labels:
        return tuple(labels), at
    if line.number:
        return (line.number,), at
    if found := _NUMBERED.match(text, at, end):
        return (normal_label(found[found.lastindex or 0]),), found.end()
    return (), at


def _entry(text: str, lines: list[Line]) -> Entry:
    first, end = lines[0], lines[-1].end
    labels, after = _labels(text, first, end)
    if after == end and first.kind == "text":
        labels, after = (), first.start
    defines = _DEFINITION.match(text, first.start, end) is not None
    bracketed = after > first.start and _BRACKETED.match(text, first.start, end) is not None
    span = Span(after, end)
    inline = read_inline(text, span)
    # A title may itself hold an address or an identifier, so a link goes before either.
    cited = sorted(
        (mark for mark in inline.marks if mark.url),
        key=lambda mark: (mark.form != "link", "://" not in mark.written),
    )
    url = cited[0].url if cited else None
    is_footnote = text.startswith("[^", first.start)
    return Entry(
        lines,
        labels,
        bracketed or defines,
        defines,
        is_footnote,
        span,
        text[after:end],
        inline,
        url,
    )


def _mend_urls_with_spaces(entries: list[Entry]) -> None:
    """In a list that puts nothing but a URL before each " - ", a space is part of the URL."""
    heads = [(entry, " ".join(entry.written.split())) for entry in entries]
    heads = [(entry, head) for entry, head in heads if _LEADING_URL.match(head)]
    is_regular = sum(" " not in head.partition(" - ")[0] for _, head in heads) > 0.7 * len(heads)
    for entry, head in heads:
        first_word, _, rest = head.partition(" ")
        written = first_word
        if not rest.startswith(("- ", '"', "(", "http")) and not _FILE_NAME_END.search(first_word):
            if (name_end := _FILE_NAME_END.search(head)) and "://" not in rest:
                written = head[: name_end.end()]
            elif is_regular and len(heads) > 3 and first_word.count("/") > 3:
                written = head.partition(" - ")[0]
        if written != first_word or not rest or rest.startswith("- "):
            entry.url = url_of(written.rstrip(".,;。"))
