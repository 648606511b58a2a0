"""Where sentences start and end, in English and Chinese."""

import re

from fact_dagster.model import Span

_CLOSERS = "\"'”’»)\\]）】」』》"
_STOP = re.compile(f"(?=[.!?。！？\n])(?:([.!?。！？]+)[{_CLOSERS}]*|\n)\\s*")
_LAST_WORD = re.compile(r"(?<![A-Za-z0-9.'’&/-])[A-Za-z][A-Za-z.]*\Z")
_INITIALS = re.compile(r"[A-Z]|(?:[A-Za-z]{1,2}\.)+[A-Za-z]")
_LIST_NUMBER = re.compile(r"\s*\d{1,3}(?:\.\d{1,3})*")
_NEVER_LAST = re.compile(
    "Mr|Mrs|Ms|Dr|Prof|Rev|Hon|Gen|Gov|Sen|Rep|Lt|Col|Capt|Sgt|Mt|Messrs"
    r"|[Vv]s|v|[Cc]f|viz|[Aa]pprox|[Ee]\.g|[Ii]\.e|incl|esp"
)
_SELDOM_LAST = re.compile("St|Jr|Sr|Inc|Ltd|Co|Corp|Bros|Dept|Univ|Ave|Pty|Pvt|al|eds?")
_BEFORE_NUMBER = re.compile(
    "nos?|figs?|eqs?|vols?|pp?|ch|sec|art|refs?|ca?|est|rs|avg|max|min|ver|para|tab"
    "|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec",
    re.IGNORECASE,
)
_OPENER = re.compile(
    "(?:The|This|That|These|Those|There|It|Its|In|On|At|As|An?|He|She|They|We|However|But|For"
    "|While|When|If|By|Their|His|Her|Such|Meanwhile|Although|Despite|According)[ ,]"
)


def sentence_spans(text: str) -> list[Span]:
    """The sentences of a text, in order, without the space around them.

    A line end closes a sentence too, unless the line looks wrapped.
    """
    spans: list[Span] = []
    start = len(text) - len(text.lstrip())
    for stop in _STOP.finditer(text, start):
        if _ends_sentence(text, start, stop):
            spans.append(Span(start, start + len(text[start : stop.end()].rstrip())))
            start = stop.end()
    if rest := text[start:].rstrip():
        spans.append(Span(start, start + len(rest)))
    return spans


def _ends_sentence(text: str, start: int, stop: re.Match[str]) -> bool:
    marks, at, after = stop[1], stop.start(), stop.end()
    following = text[after : after + 1]
    if stop[0].count("\n") > 1 or not following:
        return True
    if marks is None:
        return not _is_wrapped(text[max(start, at - 60) : at], following)
    if following in ",;:，；：、":
        return False
    if not marks.isascii():
        return True
    if not stop[0][-1].isspace():
        return _is_han(following) and _is_han(text[at - 1 : at])
    if following.islower() and not text[after + 1 : after + 2].isupper():
        return False
    if marks != ".":
        return True
    if at - start < 12 and _LIST_NUMBER.fullmatch(text, start, at):
        return False
    word = _LAST_WORD.search(text, max(start, at - 8), at)
    if word is None:
        return True
    if _NEVER_LAST.fullmatch(word[0]):
        return False
    if _INITIALS.fullmatch(word[0]) or _SELDOM_LAST.fullmatch(word[0]):
        return _OPENER.match(text, after) is not None
    return not (following.isdigit() and _BEFORE_NUMBER.fullmatch(word[0]))


def _is_wrapped(line_end: str, following: str) -> bool:
    line = line_end.rpartition("\n")[2].rstrip()
    if line.endswith((",", "，", "、")):
        return True
    if _is_han(following):
        return len(line) >= 30 and _is_han(line[-1])
    return following.islower()


def _is_han(character: str) -> bool:
    return "\u3400" <= character <= "\u9fff"
