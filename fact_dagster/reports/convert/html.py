"""Markdown from a saved web page."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from resiliparse.parse.html import HTMLTree
from resiliparse.parse.html.node import ElementNode, TextNode

from fact_dagster.errors import InputError
from fact_dagster.reports.convert.inline import BOUNDARY, Run, web_address
from fact_dagster.reports.convert.writer import Cell, Writer

_NOT_THE_REPORT = {"script", "style", "noscript", "template", "svg", "nav", "select", "textarea"}
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_BLOCKS = {
    *("p", "div", "section", "article", "main", "header", "footer", "aside", "blockquote", "hr"),
    *("dl", "dd", "figure", "figcaption", "details", "summary", "address", "center", "form"),
    *("table", "caption", "tr", "td", "th", "ul", "ol", "li", "pre", *_HEADINGS),
}
_NEED_NO_END_TAG = {
    *("p", "li", "dt", "dd", "tr", "td", "th", "tbody", "thead", "option", "a"),
    *("br", "hr", "img", "meta", "link", "input", "col", "wbr", "source", "area"),
}
_TAG = re.compile(r"<(/?)([a-zA-Z][^\s<>/]*+)[^<>]*+>")
_SCRIPT = re.compile(r"<script\b.*?(?:</script|\Z)|<!--.*?(?:-->|\Z)", re.IGNORECASE | re.DOTALL)
_DEEPEST_NESTING = 400
_MOST_TAGS = 1_000_000
_RAISED = re.compile(r"vertical-align\s*:\s*super", re.IGNORECASE)
_HIDDEN = re.compile(r"display\s*:\s*none", re.IGNORECASE)
_LAST_CLASS = re.compile(r"\.([\w-]+)\s*$")
_BACK_LINK = re.compile(r"[\s↩↑^\ufe0e\ufe0f]*")


def html_to_markdown(html: str, path: Path) -> str:
    _check_size(html, path)
    tree = HTMLTree.parse(html)
    page = _Page(Writer(path), _raised_classes(tree))
    try:
        if tree.body is not None:
            page.read_children(tree.body, Run(""))
    except RecursionError:
        raise InputError.at(path, None, "the HTML is nested too deeply") from None
    page.end_block()
    return page.writer.markdown()


def _check_size(html: str, path: Path) -> None:
    """Parsing takes time in proportion to the tags times their depth."""
    open_tags: Counter[str] = Counter()
    depth = 0
    for count, tag in enumerate(_TAG.finditer(_SCRIPT.sub("", html))):
        name = tag[2].lower()
        self_closed = tag[0].endswith("/>") and name not in _BLOCKS
        if name not in _NEED_NO_END_TAG and not self_closed and (open_tags[name] or not tag[1]):
            step = -1 if tag[1] else 1
            open_tags[name] += step
            depth += step
        if depth > _DEEPEST_NESTING:
            raise InputError.at(path, None, "the HTML is nested too deeply")
        if count > _MOST_TAGS:
            raise InputError.at(path, None, f"the HTML has more than {_MOST_TAGS:,} tags")


def _raised_classes(tree: HTMLTree) -> set[str]:
    """Google Docs makes its superscripts with a style sheet."""
    sheets = tree.document.get_elements_by_tag_name("style") if tree.document is not None else ()
    rules = (rule.rpartition("{") for sheet in sheets for rule in (sheet.text or "").split("}"))
    selectors = (s for names, _, body in rules if _RAISED.search(body) for s in names.split(","))
    return {found[1] for selector in selectors if (found := _LAST_CLASS.search(selector))}


class _Page:
    def __init__(self, writer: Writer, raised_classes: set[str]) -> None:
        self.writer = writer
        self._raised_classes = raised_classes
        self._runs: list[Run] = []
        self._one_line = False  # inside a heading or a cell, where no block can start
        self._marker = ""
        self._numbers: list[int | None] = []  # of the next item in each open list

    def read_children(self, node: ElementNode, style: Run) -> None:
        for child in node.child_nodes:
            if isinstance(child, TextNode):
                self._runs.append(style._replace(text=child.text or ""))
            elif isinstance(child, ElementNode) and _is_shown(child):
                self._read_element(child, self._style_of(child, style))
                if child.tag in ("sup", "a"):
                    self._runs.append(BOUNDARY)

    def end_block(self) -> None:
        if self._one_line:
            self._runs.append(Run(" "))
            return
        if any(run.text.strip() for run in self._runs):
            self.writer.paragraph(self._runs, marker=self._marker, depth=len(self._numbers))
            self._marker = ""
        self._runs = []

    def _style_of(self, node: ElementNode, outer: Run) -> Run:
        raised = _RAISED.search(_attribute(node, "style")) or self._raised_classes.intersection(
            _attribute(node, "class").split()
        )
        return outer._replace(
            url=web_address(node.getattr("href")) if node.tag == "a" else outer.url,
            superscript=outer.superscript or node.tag == "sup" or bool(raised),
            bold=outer.bold or node.tag in ("b", "strong"),
            code=outer.code or node.tag in ("code", "kbd", "samp", "pre"),
        )

    def _read_element(self, node: ElementNode, style: Run) -> None:
        if node.tag == "a":
            self._read_link(node, style)
        elif node.tag in ("br", "dt"):
            self._break_line()
            self.read_children(node, style)
        elif node.tag not in _BLOCKS:
            self.read_children(node, style)
        else:
            self.end_block()
            (self.read_children if self._one_line else self._read_block)(node, style)
            self.end_block()

    def _break_line(self) -> None:
        """In a list item, a source's title and its URL stay together."""
        if self._numbers:
            self._runs.append(Run(" "))
        else:
            self.end_block()

    def _read_link(self, node: ElementNode, style: Run) -> None:
        words = (node.text or "").strip()
        within_page = _attribute(node, "href").startswith("#")
        if within_page and words.isdecimal() and node.query_selector("sup") is None:
            self._runs.append(style._replace(text=f"[{words}]"))
        elif style.url and not words and node.query_selector("img") is None:
            self._runs.append(style._replace(text="source"))  # an icon
        elif not (within_page and _BACK_LINK.fullmatch(words)):
            self.read_children(node, style)

    def _read_block(self, node: ElementNode, style: Run) -> None:
        if node.tag in _HEADINGS:
            self.writer.heading(self._line_in(node, style), _HEADINGS[node.tag])
        elif node.tag == "pre" and node.query_selector("code") is not None:
            self.writer.code(node.text or "")
        elif node.tag == "pre":
            self._read_preformatted(node, style._replace(code=False))
        elif node.tag == "table" and node.query_selector("table, h1, h2, h3") is None:
            self._read_table(node, style)
        elif node.tag in ("ul", "ol"):
            self._numbers.append(_number(node, "start", 1) if node.tag == "ol" else None)
            self.read_children(node, style)
            self.end_block()
            self._numbers.pop()
        else:
            if node.tag == "li" and self._numbers:
                self._open_item(node)
            self.read_children(node, style)

    def _open_item(self, node: ElementNode) -> None:
        if self._numbers[-1] is None:
            self._marker = "-"
        else:
            number = _number(node, "value", self._numbers[-1])
            self._marker, self._numbers[-1] = f"{number}.", number + 1

    def _read_preformatted(self, node: ElementNode, style: Run) -> None:
        """Without `<code>`, this is prose that keeps its line ends."""
        for run in self._line_in(node, style):
            for piece in re.split(r"(\n[ \t]*\n|\n(?=\[\d))", run.text):
                self._runs.append(run._replace(text=piece))
                if piece.startswith("\n") and not piece.strip():
                    self.end_block()

    def _read_table(self, node: ElementNode, style: Run) -> None:
        for caption in node.get_elements_by_tag_name("caption"):
            self.writer.paragraph(self._line_in(caption, style))
        rows = [list(self._cells(row, style)) for row in node.get_elements_by_tag_name("tr")]
        self.writer.table([row for row in rows if row])

    def _cells(self, row: ElementNode, style: Run) -> Iterator[Cell]:
        for cell in row.children:
            spans = _number(cell, "colspan", 1), _number(cell, "rowspan", 1)
            yield Cell(self._line_in(cell, style), *spans)

    def _line_in(self, node: ElementNode, style: Run) -> list[Run]:
        self._one_line = True
        self.read_children(node, style)
        self._one_line = False
        runs, self._runs = self._runs, []
        return runs


def _attribute(node: ElementNode, name: str) -> str:
    return node.get_attribute(name) or ""


def _is_shown(node: ElementNode) -> bool:
    hidden = node.hasattr("hidden") or _HIDDEN.search(_attribute(node, "style"))
    return node.tag not in _NOT_THE_REPORT and not hidden


def _number(node: ElementNode, attribute: str, default: int) -> int:
    digits = _attribute(node, attribute).strip()
    return int(digits) if digits.isdecimal() and len(digits) < 9 else default
