"""Whether a sentence that repeats a statement's words says the opposite."""

import re
from itertools import islice

from fact_dagster.text.words import distinct_terms, occurrences

_NEGATOR = re.compile(
    r"(?:\b(?:not(?! only| just| merely| least| until)|no(?!\.| (?:less|fewer|more|later) than)"
    r"|never|cannot|neither|nor|none|(?:fail(?:s|ed)?|unable) to"
    r"|nicht|keine?[nrms]?|pas|не)|n't)\b(?!-)"
    r"|不(?![仅但断同少过久管论错到足如止只光良])|没有?|未(?![来知])|无法|并[非无]"
)
# Ways of denying that are too loose to start a conflict, but enough to explain one away.
_OTHER_DENIAL = re.compile(
    r"\b(?:not|no|without|lack\w*|den(?:y|ie[sd])|refus\w+|reject\w*|false|myth|hardly|rarely|little"
    r"|few|free|absen\w+|avoid\w*|prevent\w*|yet|instead|rather|un[a-z]{4,}|non\w*|im?possible)\b"
    r"|[不无非未否]|避免|禁止|缺|难以|切[勿忌]"
)
_MOVEMENT = re.compile(
    r"(?P<up>\b(?:increas(?:e[sd]?|ing)|rose|ris(?:e[sn]?|ing)|grew|grow(?:s|n|ing|th)?"
    r"|rais(?:e[sd]?|ing)|climbed|higher)\b|增[长加]|上[升涨]|提[高升])"
    r"|(?P<down>\b(?:(?:decreas|declin|reduc)(?:e[sd]?|ing)|fell|fall(?:s|en|ing)|drop(?:s|ped)?"
    r"|shr[aiu]nks?|lower(?:s|ed)?)\b|减少|下[降跌滑]|降低)"
)
_CLAUSE_END = re.compile(r"[,;:.!?()，；：。！？]| (?:but|and|while|although|because|if|unless) ")
_REACH = 40
_MOST_NEGATORS = 10


def contradicts(statement: str, sentence: str) -> bool:
    """Whether one of two folded, lower-case texts denies or reverses what the other asserts."""
    if {_direction(statement), _direction(sentence)} == {"up", "down"}:
        return not (_NEGATOR.search(statement) or _NEGATOR.search(sentence))
    return _denies(statement, sentence) or _denies(sentence, statement)


def _direction(text: str) -> str | None:
    """Which way a text says that something moved, if it names only one way."""
    ways = {match.lastgroup for match in _MOVEMENT.finditer(text)}
    return ways.pop() if len(ways) == 1 else None


def _denies(text: str, other: str) -> bool:
    if _NEGATOR.search(other) or _OTHER_DENIAL.search(other) or text.rstrip().endswith(("?", "？")):
        return False
    for negator in islice(_NEGATOR.finditer(text), _MOST_NEGATORS):
        reach = negator.end() + (_REACH if negator[0].isascii() else _REACH // 8)
        clause_end = _CLAUSE_END.search(text, negator.end(), reach)
        end = clause_end.start() if clause_end else reach
        # What is denied comes first: "no overall charge" says nothing of a positive charge.
        denied = distinct_terms(text[negator.end() : end])[:1]
        for term in denied:
            places = occurrences(term.key, text)
            # A word that also stands outside the denial is asserted there.
            if occurrences(term.key, other) and all(negator.end() <= at < end for at in places):
                return True
    return False
