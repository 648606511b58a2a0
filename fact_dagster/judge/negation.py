"""Whether a sentence that repeats a statement's words says the opposite."""

import re
from collections.abc import Sequence

from fact_dagster.text.words import Term, occurrences

_NEGATOR = re.compile(
    r"(?:\b(?:not(?! only| just| merely| least| until)|no(?!\.| (?:less|fewer|more|later) than)|never"
    r"|cannot|neither|nor|none|(?:fail(?:s|ed)?|unable) to|nicht|keine?[nrms]?|pas|не)|n't)\b(?!-)"
    r"|不(?![仅但断同少过久管论错到足如止只光良])|没有?|(?<![尚])未(?![来知])|尚未|无法|并[非无]"
)
# Ways of denying that are too loose to start a conflict, but enough to explain one away.
_OTHER_DENIAL = re.compile(
    r"\b(?:not|no|without|lack\w*|den(?:y|ie[sd])|refus\w+|reject\w*|false|myth|hardly|rarely|little"
    r"|few|free|absen\w+|avoid\w*|prevent\w*|yet|instead|rather|un[a-z]{4,}|non\w*|im?possible)\b"
    r"|[不无非未否]|避免|禁止|缺|难以|切[勿忌]"
)
_CLAUSE_END = re.compile(r"[,;:.!?()，；：。！？]| (?:but|and|while|although|because|if|unless) ")
_REACH = 40


def contradicts(statement: str, sentence: str, terms: Sequence[Term]) -> bool:
    """Whether one of two folded, lower-case texts denies shared words that the other asserts."""
    shared = [term for term in terms if occurrences(term.key, sentence)]
    return _denies(statement, sentence, shared) or _denies(sentence, statement, shared)


def _denies(text: str, other: str, shared: Sequence[Term]) -> bool:
    if _NEGATOR.search(other) or _OTHER_DENIAL.search(other) or text.rstrip().endswith(("?", "？")):
        return False
    for negator in _NEGATOR.finditer(text):
        reach = negator.end() + (_REACH if negator[0].isascii() else _REACH // 8)
        clause_end = _CLAUSE_END.search(text, negator.end(), reach)
        end = clause_end.start() if clause_end else reach
        for term in shared:
            # A word that also stands outside the denial is asserted there.
            places = occurrences(term.key, text)
            if places and all(negator.end() <= place < end for place in places):
                return True
    return False
