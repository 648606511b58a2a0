"""The words with which reports point at their sources, and a measure of length in words."""

import re

# Opens a line or an aside that names the sources of what was just said.
SOURCE_LABEL = (
    r"(?:(?:(?:data|primary|key|main)\s)?(?:sources?(?:\(s\))?|references?|refs?|citations?)|urls?"
    r"|links?|(?:read|learn) more"
    r"|(?:数据|资料|信息|參考|参考|引用)?(?:来源|來源|出处|链接)|参考(?:资料|文献)?|引用)"
)
_SOURCE_NOUN = (
    r"(?:sources?|references?|citations?|bibliography|footnotes?|endnotes?|works cited|links"
    r"|literature cited|further reading|readings?|urls)"
)
_QUALIFIER = (
    r"(?:key|main|primary|selected|cited|full|complete|additional|all|data|web|list of|list|used"
    r"|consulted|and|&|/|notes|resources|recommended|top|relevant|supporting|numbered|section"
    r"|academic|official|other|annotated|index|for this \w+|in this \w+)"
)
SOURCE_HEADING = re.compile(
    rf"(?:{_QUALIFIER} ){{0,3}}{_SOURCE_NOUN}(?: (?:{_QUALIFIER}|{_SOURCE_NOUN})){{0,4}}"
    r"|learn more|read more|see also"
    r"|(?:主要|关键|關鍵|核心|重要|部分|相关)?(?:[与及和、/]?"
    r"(?:[参參]考|引用的?|引文|文[献獻]|[来來]源|[资資]料|信息|数据|[链連][接結]"
    r"|著作|列表|清单|出处|书目|注释|脚注|延伸阅读|网址|网页|索引)){1,5}"
    r"(?<!^数据)(?<!^信息)"
    r"|quellen(?:verzeichnis)?|literatur(?:verzeichnis)?|referenzen|r[ée]f[ée]r[eê]nc[ei]a?s"
    r"|fuentes|fontes|bibliograf[ií]a|bibliographie|obras citadas"
    r"|источники|出典|참고 ?(?:문헌|자료)",
    re.IGNORECASE,
)
SOURCE_COLUMN = re.compile(
    r"\b(?:sources?|ref(?:erence)?s?|citations?|cited|snippets?|evidence)\b|来源|出处|引用|参考|文献",
    re.IGNORECASE,
)

_WORD = re.compile(r"[\u3400-\u9fff]{1,2}|[^\W\u3400-\u9fff]+(?:[.,'’-][^\W\u3400-\u9fff]+)*")


def count_words(text: str) -> int:
    """Two Chinese characters count as a word."""
    return len(_WORD.findall(text))


def is_wide(character: str) -> bool:
    """Whether it belongs to a script that puts no space between words."""
    return "\u2e80" <= character <= "\u9fff" or "\uff00" <= character <= "\uffef"
