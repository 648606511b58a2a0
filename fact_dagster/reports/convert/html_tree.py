"""An element tree from HTML, in linear time.

A full HTML5 parser takes time in the square of a page's depth, and of a tag's attributes. A report
needs only its rules for the end tags that may be left out.
"""

import re
from html.parser import HTMLParser
from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder

from fact_dagster.errors import InputError

HEADINGS = {f"h{level}": level for level in range(1, 7)}
BLOCKS = {
    *("p", "div", "section", "article", "main", "header", "footer", "aside", "blockquote", "hr"),
    *("dl", "dd", "figure", "figcaption", "details", "summary", "address", "center", "form"),
    *("table", "caption", "tr", "td", "th", "ul", "ol", "li", "pre", *HEADINGS),
}
_VOID = {
    "br",
    "hr",
    "img",
    "meta",
    "link",
    "input",
    "col",
    "wbr",
    "source",
    "area",
    "base",
    "embed",
}
_TABLE = {"table", "td", "th"}
# By start tag: the open elements that it ends, and those that it cannot reach out of.
_ENDS: dict[str, tuple[set[str], set[str]]] = {
    **dict.fromkeys(BLOCKS, ({"p"}, _TABLE)),
    **dict.fromkeys(("td", "th"), ({"td", "th"}, {"table"})),
    **dict.fromkeys(("dt", "dd"), ({"dt", "dd"}, {"dl", *_TABLE})),
    "tr": ({"tr", "caption"}, {"table"}),
    "li": ({"li"}, {"ul", "ol", *_TABLE}),
    "a": ({"a"}, _TABLE),
    "option": ({"option"}, {"select"}),
}
_DEEPEST_NESTING = 200  # well inside what Python can recurse through
_MOST_TAGS = 1_000_000
# Python cannot convert a number this long, and no character has it.
_OVERLONG_REFERENCE = re.compile(r"&#\d{9,}")


def parse_html(html: str, path: Path) -> Element:
    if html.count("<") > _MOST_TAGS:
        raise InputError.at(path, None, f"the HTML has more than the limit of {_MOST_TAGS:,} tags")
    parser = _Parser(path)
    # Word writes `<![if ...]>`, which browsers read as a comment. A last tag flushes the text,
    # where `close` would scan an unfinished tag again from each of its characters.
    parser.feed(_OVERLONG_REFERENCE.sub("\ufffd", html).replace("<![", "<!") + "<br>")
    return parser.finish()


class _Parser(HTMLParser):
    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path
        self._tree = TreeBuilder()
        self._tree.start("page", {})
        self._open = ["page"]

    def finish(self) -> Element:
        self._end_down_to(0)
        return self._tree.close()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in _ENDS:
            self._end(*_ENDS[tag])
        if len(self._open) > _DEEPEST_NESTING:
            raise InputError.at(self._path, None, "the HTML is nested too deeply")
        self._tree.start(tag, {name: value or "" for name, value in attrs})
        self._open.append(tag)
        if tag in _VOID:
            self._end_down_to(len(self._open) - 1)

    def handle_endtag(self, tag: str) -> None:
        is_table_part = tag in ("table", "thead", "tbody", "tfoot", "tr")
        self._end({tag}, {"table"} if is_table_part else _TABLE)

    def handle_data(self, data: str) -> None:
        self._tree.data(data)

    def _end(self, tags: set[str], fences: set[str]) -> None:
        for depth in range(len(self._open) - 1, 0, -1):
            if self._open[depth] in tags:
                self._end_down_to(depth)
                return
            if self._open[depth] in fences:
                return

    def _end_down_to(self, depth: int) -> None:
        while len(self._open) > depth:
            self._tree.end(self._open.pop())
