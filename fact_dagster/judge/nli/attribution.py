"""A claim without the words that only name the cited page as its source.

No passage says "Mehta et al. show that", so a model would find it unproven.
"""

import re

from fact_dagster.text.folding import bare
from fact_dagster.text.words import distinct_terms, occurrences

_NAME = r"[A-Z][\w'-]+"
_NAMES = rf"{_NAME}(?:(?:,| and| &|, and)? {_NAME}){{0,7}}"
_AND_OTHERS = r"(?: et al\.?| and (?:his |her )?(?:colleagues|co-?authors|co-?workers))"
_AUTHORS = re.compile(_NAMES + _AND_OTHERS)
# A work by its title, with its authors or its year: Brenn et al., "Weirs"; in the 2025 "Weirs".
_WORK = re.compile(
    rf"(?P<aside>,? (?:in|from) |, | \()?(?:(?P<authors>{_NAMES}){_AND_OTHERS}?, (?:\d{{4}}, )?"
    r"|(?:\b(?:[Aa]n?|[Tt]he) )?(?:\d{4} )?)[\"“](?P<title>[^\"“”]{15,300}?)[,.]?[\"”]"
    r"(?: \([^()]{0,40}\d{4}\))?(?: (?:paper|study|experiment|work|review)\b)?(?P<closed>\))?"
)
_SAYS = (
    r"(?:note|argue|report|conclude|show|find|say|state|suggest|observe|explain|warn|stress|write"
    r"|claim|emphasi[sz]e|caution|advise|indicate|demonstrate)(?:s|d|ed)?|found|said|wrote"
    r"|point(?:s|ed)? out"
)
_SOURCE = re.compile(
    rf"(?:(?:According to|Writing (?:for|in)) [^,]{{1,120}}, )?[^;:]{{0,160}}? (?:{_SAYS}) that "
    r"|According to [^,]{1,120}, |根?据[^，。]{1,40}，|[^，。]{1,40}(?:指出|显示|表明|报道)，"
)
_PUBLICATION = re.compile(
    r"(?i)\b(?:paper|study|review|report|article|preprint|guide|documentation|docs|publication"
    r"|authors?|writing|website|surveys?|analys[ei]s|editorial|column|blog|post)\b"
    r"|报告|报道|文章|论文|研究[显表指]|指南|通知|公告"
)
_TOP = 2000


def without_attribution(claim: str, page: str) -> str:
    """The page is folded, and in lower case. A person keeps their words, as it may be the wrong
    one, unless the page's title or byline names them."""
    lines = (line.strip("#* ").removeprefix("title:") for line in page[:_TOP].split("\n"))
    heads = "\n".join(line for line in lines if not line.endswith((".", "。", '"', "”")))
    claim = _WORK.sub(lambda work: _as_this_work(work, heads, page), claim)
    claim = claim.removeprefix("This paper: ")
    if source := _SOURCE.match(claim):
        is_a_work = _PUBLICATION.search(source[0]) or _AUTHORS.search(source[0])
        rest = claim[source.end() :]
        is_own = _has_names(source[0], page if is_a_work else heads, needs_one=not is_a_work)
        if is_own and len(distinct_terms(rest)) >= 3:
            return rest[0].upper() + rest[1:]
    authors = _AUTHORS.match(claim)
    if authors and _has_names(authors[0], page, needs_one=True):
        rest = claim[authors.end() :]
        return ("This paper" if re.match(r"(?: \w+ly)? \w+s ", rest) else "The authors") + rest
    return claim


def _as_this_work(work: re.Match[str], heads: str, page: str) -> str:
    if bare(work["title"]) not in bare(heads) or not _has_names(work["authors"] or "", page):
        return work[0]
    # A film or an album is quoted too, but without its authors, its year or a word like "paper".
    around = work[0].replace(work["title"], "") + work.string[work.end() :][:40]
    if not (work["authors"] or re.search(r"\d{4}|paper|study|experiment|work|review", around)):
        return work[0]
    closed = (work["closed"] or "") * (work["aside"] != " (")
    return ("" if work["aside"] else "this paper" if work.start() else "This paper") + closed


def _has_names(source: str, text: str, needs_one: bool = False) -> bool:
    opening = re.sub(r"\A(?:According|Writing) ", "", source)
    names = [term for term in distinct_terms(f"by {opening}") if term.is_name]
    return len(names) >= needs_one and all(occurrences(name.key, text) for name in names)
