"""How much of a statement a page repeats, and where."""

import math
import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fact_dagster.judge.details import FigureCheck, PageFigures, absent_names
from fact_dagster.judge.negation import contradicts
from fact_dagster.text.folding import Folded
from fact_dagster.text.page_index import PageIndex, held_weight, rarity, widened
from fact_dagster.text.words import Term, distinct_terms, may_be_name

_EVIDENCE_LENGTH = 600
_NEAR_SENTENCES = 12
_REPEATS = 0.75  # the share of a statement that a sentence must hold to contradict it
_CLAUSE = re.compile(r"[,;，；]| and | but ")


@dataclass(frozen=True)
class Finding:
    """What one method measured on one pair, before any fitted parameter is applied."""

    features: dict[str, float]
    evidence: str | None
    figures: FigureCheck
    absent_names: tuple[str, ...]
    denied: bool = False  # the page says the opposite of the whole statement
    partly_denied: bool = False

    @property
    def rules_out_full_support(self) -> bool:
        return bool(self.figures.missing or self.figures.elsewhere or self.partly_denied)


def measure_overlap(statement: str, index: PageIndex, figures: PageFigures) -> Finding:
    terms = distinct_terms(statement) or [_whole(statement)]
    held = index.holders(terms)
    weights = rarity(held)
    weights /= weights.sum()
    on_page = np.asarray(held.any(axis=1))
    by_sentence = held_weight(weights, held)
    in_three = widened(held, 1)
    by_three = held_weight(weights, in_three)
    best = int((by_sentence + by_three / 2).argmax())
    second = int(held_weight(weights * ~held[:, best], held).argmax())
    in_best_two = weights[held[:, best] | held[:, second]].sum()
    in_best_seven = held_weight(weights, widened(held, 3)).max()
    coverage = float(in_best_two + in_best_seven + in_three.mean(axis=0).max()) / 3

    check = figures.check(statement, _near(by_sentence, best, second))
    # A figure that is found counts as one more term that the page repeats.
    coverage = (coverage * len(terms) + check.found) / (len(terms) + check.found)
    lacked = [term for term, found in zip(terms, on_page, strict=True) if not found]
    names = absent_names(statement, [term for term in lacked if may_be_name(term)], index)
    pair_share = sum(term.is_pair for term in terms) / len(terms)
    third = max(1, len(terms) // 3)
    features = {
        "coverage": coverage,
        "neighbours": float((held[1:] & held[:-1]).any(axis=1).mean())
        if len(terms) > 1
        else coverage,
        "weaker_end": float(min(on_page[:third].mean(), on_page[-third:].mean())),
        "length": math.log(len(terms) * (1 - pair_share / 2)),
        # Character pairs break more easily than words, so they get a slope of their own.
        "pair_share": pair_share,
        "pair_coverage": pair_share * coverage,
        "name_absent": float(any(term.text[:1].isupper() for term in lacked)),
    }
    conflict = _is_contradicted(statement, held, index)
    one_clause = not _CLAUSE.search(statement)
    evidence = _evidence(index, best, held) if on_page.any() else None
    return Finding(features, evidence, check, names, conflict and one_clause, conflict)


def _whole(statement: str) -> Term:
    """A statement with no content word, such as a bare figure, is looked for as it stands."""
    return Term(statement, Folded(statement).text.lower().strip(" \n.。") or "\0", 0)


def _near(by_sentence: NDArray[np.float64], *picked: int) -> list[int]:
    """The sentences where the statement's figures should be: the best ones and their neighbours."""
    ranked = np.argsort(-by_sentence, kind="stable")[:_NEAR_SENTENCES]
    good = ranked[by_sentence[ranked] >= by_sentence.max() / 3].tolist()
    around = (at + shift for at in picked for shift in (-2, -1, 0, 1, 2))
    return sorted({at for at in (*good, *around) if 0 <= at < len(by_sentence)})


def _is_contradicted(statement: str, held: NDArray[np.bool_], index: PageIndex) -> bool:
    """Only when every sentence that all but repeats the statement says the opposite."""
    counts = held.sum(axis=0)
    needed = max(2, min(_REPEATS * len(held), len(held) - 1), counts.max() - len(held) / 10)
    repeats = np.flatnonzero(counts >= needed)[:_NEAR_SENTENCES]
    text = Folded(statement).text.lower() if len(repeats) else ""
    sentences = [index.text[slice(*index.sentences[at])] for at in repeats]
    return bool(sentences) and all(contradicts(text, sentence) for sentence in sentences)


def _evidence(index: PageIndex, best: int, held: NDArray[np.bool_]) -> str:
    """The best sentence, and those beside it that add terms, as far as a reader will read."""
    first = last = best
    for at in (best + 1, best - 1, best + 2, best - 2):
        if 0 <= at < held.shape[1] and (held[:, at] & ~held[:, first : last + 1].any(axis=1)).any():
            wider = min(first, at), max(last, at)
            if len(index.quote(*wider)) <= _EVIDENCE_LENGTH:
                first, last = wider
    return index.quote(first, last)[: 2 * _EVIDENCE_LENGTH]
