"""HTML as plain text: a paragraph a line, a table row a line, without a site's furniture.

Resiliparse parses the page, but its own text extraction is not used: that drops empty table cells,
reads 10<sup>6</sup> as 106, and takes quadratic time and memory on deeply nested pages. Walking the
tree from Python is slow, so the text is cut from the parser's serialization. There every tag is
closed and every other "<" escaped, which makes regular expressions safe.
"""

import json
import re
from dataclasses import dataclass
from html import unescape
from typing import Any

from resiliparse.parse.html import HTMLTree

_SILENT = (
    "script, style, template, noscript, noembed, noframes, svg, iframe, object, canvas, audio,"
    " video, select, button, annotation, annotation-xml, rt, rp, title"
)
# Control characters bracket what is probably furniture. Sidebars and footers belong to an article
# that holds them.
_SIDEBAR, _FOOTER, _MENU, _END = "\x01", "\x02", "\x03", "\x04"
_FURNITURE = {
    _SIDEBAR: "aside, .sidebar, #sidebar, [role=complementary]",
    _FOOTER: "footer, .footer, #footer, [role=contentinfo]",
    _MENU: (
        "nav, [role=navigation], [role=search], [role=dialog], dialog, .navbar, .nav, #nav,"
        " .breadcrumb, .breadcrumbs, .cookie-banner, #cookie-banner, .cookie-notice,"
        " #onetrust-consent-sdk, #CybotCookiebotDialog,"
        " [hidden]:not([hidden=until-found]), [style*='display:none'], [style*='display: none']"
    ),
}
_LONG_CELL = 600  # a longer cell lays out a page, and keeps its paragraphs
_SUBSTANTIAL = 300

# A parser reopens these in each paragraph after them, so a small page could make millions.
_FORMATTING = re.compile(
    r"<(/?)(b|big|code|em|font|i|nobr|s|small|strike|strong|tt|u)(?=[\s/>])", re.I
)
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.S)
_PREFORMATTED = re.compile(r"<pre[ >].*?(?:</pre>|\Z)", re.S)
_EXPONENT = re.compile(r"<sup(?<=\d<sup)[^<>]*>(?=[-−–+]?\d)")
_CAPTION = re.compile(r'<img[^<>]*? alt="([^"]{21,})"[^<>]*>')  # a shorter one names an icon
_BLOCK = re.compile(
    r"</?(?:address|aside|br|caption|center|d[dlt]|details|dialog|div|fieldset|figcaption|footer"
    r"|form|h[1-6r]|header|legend|li|nav|ol|p|pre|section|summary|ul)(?: [^<>]*)?>"
)
_STRUCTURE = re.compile(
    r"<(/?(?:t[dhr]|table|article|main|figure|blockquote))(?: [^<>]*)?>|([\x01-\x04])"
)
_LINK = re.compile(r"<a[ >](?:[^<]++|<(?!/?a[ >]))*+")
_TAG = re.compile(r"<[^<>]*>")
_REFRESH = re.compile(r"\s*\d[\d.]*\s*[;,]\s*(?:url\s*=\s*)?['\"]?([^'\"]+)", re.I)


@dataclass(frozen=True)
class Html:
    title: str
    body: str
    refresh: str | None  # where a page with nothing of its own sends the browser


@dataclass
class _Aside:
    kind: str
    start: int
    end: int = 0


def read_html(markup: str) -> Html:
    tree: Any = HTMLTree.parse(_FORMATTING.sub(r"<\1x-\2", markup))
    title = " ".join((tree.title or "").split())
    article, refresh = _structured_article(tree), _refresh(tree)
    scripted = tree.document.query_selector("script[src]") is not None
    notice = tree.document.query_selector("noscript")
    notice_html = _COMMENT.sub("", notice.html) if notice is not None else ""
    body = _body_text(tree, scripted) if tree.body is not None else ""
    if len(body) >= _SUBSTANTIAL:
        return Html(title, body, None)
    body = max(body, article, key=len)
    if not body and "javascript" in (words := _plain(notice_html)).lower():
        body = words
    return Html(title, body, refresh)


def _body_text(tree: Any, scripted: bool) -> str:
    body = tree.body
    for node in body.query_selector_all(_SILENT):
        node.remove()
    for kind, selector in _FURNITURE.items():
        for node in body.query_selector_all(selector):
            node.before(tree.create_text_node(kind))
            node.after(tree.create_text_node(_END))
    html = _COMMENT.sub("", body.html).replace(">¶</a>", "></a>")
    html = _PREFORMATTED.sub(lambda block: block[0].replace("\n", "<br>"), html)
    html = _CAPTION.sub(r" \1 ", _EXPONENT.sub("^", html.replace("\n", " ")))
    parts, asides = _lay_out(_BLOCK.sub("\n", html))

    main = list(parts)
    for aside in asides:
        main[aside.start : aside.end] = [""] * (aside.end - aside.start)
    # Sites mislabel their content, so "furniture" that says more than the page does is kept.
    said = _size_outside_links(main)
    for aside in asides:
        inside = parts[aside.start : aside.end]
        if _size_outside_links(inside) > max(said, 0 if aside.kind == _SIDEBAR else _SUBSTANTIAL):
            main[aside.start : aside.end] = inside
    text = _plain("".join(main))
    # Menus alone, round an empty place for a script to fill, are not the page.
    return text if text or scripted else _plain("".join(parts))


def _lay_out(html: str) -> tuple[list[str], list[_Aside]]:
    """Pieces of the page with its table rows joined, and which of them are furniture."""
    parts: list[str] = []
    asides: list[_Aside] = []
    brackets: list[_Aside | None] = []
    aside = None
    containers = 0
    cell_start = None  # of a cell with no table inside it so far
    first_cell = True
    pieces = iter([*_STRUCTURE.split(html), None, None])
    for text, tag, mark in zip(pieces, pieces, pieces, strict=True):
        parts.append(text or "")
        if mark == _END:
            if brackets and (closed := brackets.pop()):
                closed.end, aside = len(parts), None
                asides.append(closed)
        elif mark:
            opens = aside is None and (mark == _MENU or not containers)
            aside = _Aside(mark, len(parts)) if opens else aside
            brackets.append(aside if opens else None)
        elif tag in ("td", "th"):
            parts.append("" if first_cell else " | ")
            cell_start, first_cell = len(parts), False
        elif tag in ("/td", "/th"):
            cell = parts[cell_start:] if cell_start else []
            if cell and len(_TAG.sub("", "".join(cell))) < _LONG_CELL:
                parts[cell_start:] = [part.replace("\n", " ") for part in cell]
            cell_start, first_cell = None, False
        elif tag:
            parts.append("\n")
            if tag.endswith("tr"):
                cell_start, first_cell = None, True
            else:
                containers += -1 if tag[0] == "/" else 1
    return parts, asides


def _size_outside_links(parts: list[str]) -> int:
    return len(" ".join(_TAG.sub("", _LINK.sub("", "".join(parts))).split()))


def _plain(html: str) -> str:
    return _tidy(unescape(_TAG.sub("", html)))


def _tidy(text: str) -> str:
    lines = (" ".join(line.split()) for line in text.split("\n"))
    return "\n".join(line for line in lines if line.strip("| "))


def _structured_article(tree: Any) -> str:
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


def _refresh(tree: Any) -> str | None:
    for meta in tree.document.query_selector_all("meta[http-equiv=refresh i]"):
        match = _REFRESH.match(meta.getattr("content", ""))
        if match and meta.parent.tag != "noscript":
            return match[1].strip()
    return None
