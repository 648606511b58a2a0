"""HTML as plain text: a paragraph a line, a table row a line, without a site's furniture.

Resiliparse parses the page, but its own text extraction is not used: that drops empty table cells,
reads 10<sup>6</sup> as 106, and takes quadratic time and memory on deeply nested pages.
"""

import json
import re
from dataclasses import dataclass
from html import unescape
from typing import Any

from fact_dagster.fetch.html_tables import join_rows
from fact_dagster.fetch.markup import TAG, elements, normalize, plain

_SUBSTANTIAL = 300

_SILENT = re.compile(
    r"<(?:head|title|template|noscript|svg|object|canvas|audio|video|select|button"
    r"|annotation|annotation-xml|rt|rp)[ >]"
)
_SIDEBARS = "aside|sidebar|complementary"
_FOOTERS = "footer|contentinfo"
_MENUS = (
    "nav|navigation|navbar|breadcrumbs?|dialog"
    "|cookie-(?:banner|notice)|onetrust-consent-sdk|CybotCookiebotDialog"
)
_FURNITURE = re.compile(
    r"<(aside|footer|nav|dialog)[ >]"
    rf'| (?:class|id|role)="(?:[^"<>]{{0,200}} )?({_SIDEBARS}|{_FOOTERS}|{_MENUS})[ "]'
    r'| hidden="(?!until-found)| style="[^"<>]{0,200}display: ?none'
)
_CONTAINER = re.compile(r"<(/?)(?:article|main|table|figure|blockquote)[ >]")
_PREFORMATTED = re.compile(r"<pre[ >].*?(?:</pre>|\Z)", re.S)
_EXPONENT = re.compile(r"<sup(?<=\d<sup)[^<>]*>(?=(?:<[^<>]*>){0,3}[-−–+]?\d)")
_CAPTION = re.compile(r'<img[^<>]*? alt="([^"]{21,})"[^<>]*>')  # a shorter one names an icon
_BLOCK = re.compile(
    r"</?(?:address|article|aside|blockquote|br|caption|center|d[dlt]|details|dialog|div|fieldset"
    r"|figcaption|figure|footer|form|h[1-6r]|header|legend|li|main|nav|ol|p|pre|section|summary|ul)"
    r"(?: [^<>]*)?>"
)
_LINK = re.compile(r"<a[ >].*?(?:</a>|\Z)", re.S)
_TITLE = re.compile(r"<title(?: [^<>]*)?>([^<]*)")
_NOSCRIPT = re.compile(r"<noscript[ >]")
_META_REFRESH = re.compile(r'<meta(?=[^<>]* http-equiv="refresh")[^<>]* content="([^"]*)"', re.I)
_REFRESH_TARGET = re.compile(r"\s*\d[\d.]*\s*[;,]\s*(?:url\s*=\s*)?['\"]?([^'\"]+)", re.I)


@dataclass(frozen=True)
class Html:
    title: str
    body: str
    refresh: str | None  # where a page with little of its own sends the browser


def read_html(markup: str) -> Html:
    html, scripts = normalize(markup)
    head, _, rest = html.partition("<body")
    title = _TITLE.search(head)
    whole = _without(rest.partition(">")[2], _SILENT)
    body = _text(_main_content(whole))
    # Menus alone, round an empty place for a script to fill, are not the page.
    if not body and not any(" src=" in script.partition(">")[0] for script in scripts):
        body = _text(whole)
    refresh = None
    if len(body) < _SUBSTANTIAL:
        body = max(body, _structured_article(scripts), key=len) or _noscript_text(html)
        meta = _META_REFRESH.search(_without(html, _NOSCRIPT))
        target = _REFRESH_TARGET.match(unescape(meta[1])) if meta else None
        refresh = target[1].strip() if target else None
    return Html(" ".join(unescape(title[1]).split()) if title else "", body, refresh)


def _without(html: str, sign: re.Pattern[str]) -> str:
    parts, position = [], 0
    for start, end, _ in elements(html, sign):
        parts.append(html[position:start])
        position = end
    return "".join(parts) + html[position:]


def _main_content(html: str) -> str:
    content: list[str] = []
    furniture: list[tuple[str, int]] = []  # each with the least text that could redeem it
    position = scanned = depth = 0
    for start, end, sign in elements(html, _FURNITURE):
        depth += sum(-1 if slash else 1 for slash in _CONTAINER.findall(html, scanned, start))
        scanned = end
        name = sign[1] or sign[2] or ""
        if depth and re.fullmatch(f"{_SIDEBARS}|{_FOOTERS}", name):
            continue  # an article's own notes
        content.append(html[position:start])
        furniture.append((html[start:end], 0 if re.fullmatch(_SIDEBARS, name) else _SUBSTANTIAL))
        position = end
    if not furniture:
        return html
    # Sites mislabel their content, so "furniture" that says more than the page does is kept.
    said = _size_outside_links("".join(content) + html[position:])
    kept = (
        before + (part if _size_outside_links(part) > max(said, least) else " ")
        for before, (part, least) in zip(content, furniture, strict=True)
    )
    return "".join(kept) + html[position:]


def _size_outside_links(html: str) -> int:
    return len(" ".join(TAG.sub("", _LINK.sub("", html)).split()))


def _text(html: str) -> str:
    html = _PREFORMATTED.sub(lambda block: block[0].replace("\n", "<br>"), html)
    html = html.replace("\n", " ").replace(">¶</a>", "></a>")
    html = _CAPTION.sub(r" \1 ", _EXPONENT.sub("^", html))
    return plain(join_rows(_BLOCK.sub("\n", html)))


def _structured_article(scripts: list[str]) -> str:
    """Pages that a script draws often carry their article as JSON-LD for search engines."""
    bodies = [""]

    def collect(item: dict[str, Any]) -> None:
        if isinstance(item.get("articleBody"), str):
            bodies.append(item["articleBody"])

    for script in scripts:
        attributes, _, code = script.partition(">")
        if "application/ld+json" in attributes:
            try:
                json.loads(code, object_hook=collect, strict=False)
            except (ValueError, RecursionError):
                continue
    return plain(max(bodies, key=len))


def _noscript_text(html: str) -> str:
    """What a page says to a browser without scripts; some put their whole text there."""
    return _text("".join(html[start:end] for start, end, _ in elements(html, _NOSCRIPT)))
