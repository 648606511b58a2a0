"""HTML as plain text: a paragraph a line, a table row a line, without a site's furniture.

Resiliparse parses the page, but its own text extraction is not used: that drops empty table cells,
reads 10<sup>6</sup> as 106, and takes quadratic time and memory on deeply nested pages.
"""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from resiliparse.parse.html import ELEMENT, TEXT, HTMLTree


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_SILENT = _names(
    "script style template noscript svg iframe object canvas audio video select button"
    " annotation annotation-xml rt rp title"
)
_BLOCKS = _names(
    "address article aside blockquote br caption center dd details dialog div dl dt fieldset"
    " figcaption figure footer form h1 h2 h3 h4 h5 h6 header hr legend li main nav ol p pre section"
    " summary table tr ul"
)
_CELLS = _names("td th")
_FURNITURE = (
    "nav, [role=navigation], [role=contentinfo], [role=search], [role=dialog], dialog, footer,"
    " .footer, #footer, .navbar, .nav, #nav, .breadcrumb, .breadcrumbs, .cookie-banner,"
    " #cookie-banner, .cookie-notice, #onetrust-consent-sdk, #CybotCookiebotDialog, a.headerlink,"
    " [hidden]:not([hidden=until-found]), [style*='display:none'], [style*='display: none']"
)
_SIDEBARS = "aside, .sidebar, #sidebar, [role=complementary]"
_PART_OF_ARTICLE = (
    ":is(article, main, [role=main]) :is(aside, footer), :is(table, figure, blockquote) footer"
)
_REFRESH = re.compile(r"\s*\d[\d.]*\s*[;,]\s*(?:url\s*=\s*)?['\"]?([^'\"]+)", re.I)
_EXPONENT = re.compile(r"[-−–+]?\d")
_LONG_CELL = 600  # a longer cell lays out a page, and keeps its paragraphs
_SUBSTANTIAL = 300


@dataclass(frozen=True)
class Html:
    title: str
    body: str
    refresh: str | None  # where a page with nothing of its own sends the browser


@dataclass
class _Aside:
    """Text that is probably furniture."""

    start: int
    least: int  # it stays when it has this much text outside links, and more than the page has
    end: int = 0
    size: int = 0


@dataclass
class _Writer:
    least_of: dict[Any, int]
    parts: list[str] = field(default_factory=list)
    asides: list[_Aside] = field(default_factory=list)
    size: int = 0  # of the text outside links and asides
    _aside_node: Any = None
    _links: int = 0
    _preformatted: int = 0
    _tables: int = 0
    _cells: list[tuple[int, int]] = field(default_factory=list)

    def text(self, text: str) -> None:
        self.parts.append(text if self._preformatted else text.replace("\n", " "))
        if not self._links:
            if self._aside_node is None:
                self.size += len(text.strip())
            else:
                self.asides[-1].size += len(text.strip())

    def open(self, node: Any, tag: str) -> None:
        if self._aside_node is None and node in self.least_of:
            self._aside_node = node
            self.asides.append(_Aside(len(self.parts), self.least_of[node]))
        if tag in _BLOCKS:
            self.parts.append("\n")
            self._preformatted += tag == "pre"
            self._tables += tag == "table"
        elif tag in _CELLS:
            if node.prev_element is not None:
                self.parts.append(" | ")
            self._cells.append((len(self.parts), self._tables))
        elif tag == "a":
            self._links += 1
        elif tag == "sup" and self.parts and self.parts[-1][-1:].isdigit():
            self.parts.append("^" if _EXPONENT.match(node.text) else "")
        elif tag == "img" and len(alt := node.getattr("alt", "")) > 20:  # a caption, not an icon
            self.parts.append(f" {alt} ")

    def close(self, node: Any, tag: str) -> None:
        if tag in _BLOCKS:
            self.parts.append("\n")
            self._preformatted -= tag == "pre"
        elif tag in _CELLS:
            start, tables = self._cells.pop()
            if tables == self._tables and sum(map(len, self.parts[start:])) < _LONG_CELL:
                self.parts[start:] = [part.replace("\n", " ") for part in self.parts[start:]]
        elif tag == "a":
            self._links -= 1
        if self._aside_node is not None and node == self._aside_node:
            self._aside_node = None
            self.asides[-1].end = len(self.parts)


def read_html(markup: str) -> Html:
    tree = HTMLTree.parse(markup)
    body = _main_text(tree) if tree.body is not None else ""
    if len(body) < _SUBSTANTIAL:
        body = max(body, _structured_article(tree), key=len)
    if not body:
        notices = tree.document.query_selector_all("noscript")
        body = _tidy("\n".join(_tidy("".join(_walk(node, {}).parts)) for node in notices[:5]))
    refresh = _refresh(tree) if len(body) < _SUBSTANTIAL else None
    return Html(" ".join((tree.title or "").split()), body, refresh)


def _main_text(tree: HTMLTree) -> str:
    select = tree.body.query_selector_all
    least_of = dict.fromkeys(select(_SIDEBARS), 0) | dict.fromkeys(select(_FURNITURE), _SUBSTANTIAL)
    for node in select(_PART_OF_ARTICLE):
        least_of.pop(node, None)
    writer = _walk(tree.body, least_of)
    main = list(writer.parts)
    for aside in writer.asides:
        if aside.size <= max(aside.least, writer.size):
            main[aside.start : aside.end] = [""] * (aside.end - aside.start)
    text = _tidy("".join(main))
    # Menus alone, round an empty place for a script to fill, are not the page.
    if text or tree.document.query_selector("script[src]") is not None:
        return text
    return _tidy("".join(writer.parts))


def _walk(root: Any, least_of: dict[Any, int]) -> _Writer:
    writer = _Writer(least_of)
    ancestors: list[tuple[Any, str]] = []
    node = root.first_child
    while node is not None or ancestors:
        if node is None:
            node, tag = ancestors.pop()
            writer.close(node, tag)
        elif (kind := node.type) == TEXT:
            writer.text(node.text)
        elif kind == ELEMENT and (tag := node.tag) not in _SILENT:
            writer.open(node, tag)
            ancestors.append((node, tag))
            node = node.first_child
            continue
        node = node.next
    return writer


def _tidy(text: str) -> str:
    lines = (" ".join(line.split()) for line in text.split("\n"))
    return "\n".join(line for line in lines if line.strip("| "))


def _structured_article(tree: HTMLTree) -> str:
    """Pages that a script draws often carry their article as JSON-LD for search engines."""
    bodies = [""]

    def collect(item: dict[str, Any]) -> None:
        if isinstance(item.get("articleBody"), str):
            bodies.append(item["articleBody"])

    for script in tree.document.query_selector_all("script[type='application/ld+json']"):
        try:
            json.loads(script.text, object_hook=collect, strict=False)
        except (ValueError, RecursionError):
            continue
    return _tidy(max(bodies, key=len))


def _refresh(tree: HTMLTree) -> str | None:
    for meta in tree.document.query_selector_all("meta[http-equiv=refresh i]"):
        match = _REFRESH.match(meta.getattr("content", ""))
        if match and meta.parent.tag != "noscript":
            return match[1].strip()
    return None
