"""What a Word file's styles and list definitions make of a paragraph or a run."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from fact_dagster.reports.convert.word_package import number, value

_LONGEST_INHERITANCE = 10
_HEADING_NAME = re.compile(r"heading (\d)|title", re.IGNORECASE)
_LEVEL_BY_OUTLINE: dict[str | None, int] = {str(level): level + 1 for level in range(9)}


class Styles:
    def __init__(self, styles: Element) -> None:
        self._by_id = {style.get("styleId", ""): style for style in styles.iter("style")}
        self._inherited: dict[tuple[str | None, str], str | None] = {}

    def setting(self, element: Element, path: str) -> str | None:
        """A paragraph's or a run's own setting, or else its style's."""
        if (own := value(element, path)) is not None:
            return own
        key = value(element, "pPr/pStyle") or value(element, "rPr/rStyle"), path
        if key not in self._inherited:
            values = (value(style, path) for style in self._ancestry(key[0]))
            self._inherited[key] = next((found for found in values if found is not None), None)
        return self._inherited[key]

    def is_on(self, run: Element, switch: str) -> bool:
        return self.setting(run, f"rPr/{switch}") not in (None, "0", "false", "off")

    def is_code(self, element: Element) -> bool:
        name = (self.setting(element, "name") or "").casefold()
        return name in ("source code", "verbatim char", "html code", "code")

    def heading_level(self, paragraph: Element) -> int | None:
        if named := _HEADING_NAME.fullmatch(self.setting(paragraph, "name") or ""):
            return int(named[1] or 1)
        return _LEVEL_BY_OUTLINE.get(self.setting(paragraph, "pPr/outlineLvl"))

    def _ancestry(self, style_id: str | None) -> Iterator[Element]:
        for _ in range(_LONGEST_INHERITANCE):
            if style_id not in self._by_id:
                return
            yield self._by_id[style_id]
            style_id = value(self._by_id[style_id], "basedOn")


class Numbering:
    """Word stores no list item's number, so they are counted here as Word counts them."""

    def __init__(self, numbering: Element) -> None:
        self._levels = {
            (kind.get("abstractNumId"), level.get("ilvl")): level
            for kind in numbering.findall("abstractNum")
            for level in kind.findall("lvl")
        }
        lists = numbering.findall("num")
        self._kinds = {each.get("numId"): value(each, "abstractNumId") for each in lists}
        self._restarts = {
            (each.get("numId"), override.get("ilvl")): number(override, "startOverride", 1)
            for each in lists
            for override in each.findall("lvlOverride")
            if override.find("startOverride") is not None
        }
        self._counts: dict[str | None, dict[int, int]] = {}

    def next_label(self, list_id: str, depth: int) -> str:
        """`-`, `3.` or `[3]` for the list's next item, or nothing if the list shows no label."""
        kind = self._kinds.get(list_id)
        level = self._levels.get((kind, str(depth)))
        if level is None or value(level, "numFmt") == "none":
            return ""
        counts = {d: count for d, count in self._counts.get(kind, {}).items() if d <= depth}
        following = counts[depth] + 1 if depth in counts else number(level, "start", 1)
        counts[depth] = self._restarts.pop((list_id, str(depth)), following)
        self._counts[kind] = counts
        if not (value(level, "numFmt") or "decimal").startswith("decimal"):
            return "-"
        bracketed = (value(level, "lvlText") or "").startswith(("[", "【", "［"))
        return f"[{counts[depth]}]" if bracketed else f"{counts[depth]}."
