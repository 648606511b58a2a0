"""The parts of a page that bear on some statements, for a judge that pays by the token."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from fact_dagster.text.language import BILINGUAL_SHARE, main_language, other_language_share
from fact_dagster.text.page_index import PageIndex, held_weight, rarity, widened
from fact_dagster.text.words import digit_terms, distinct_terms

GAP = "\n[…]\n"
CHARACTERS_A_STATEMENT = 6000
# The opening says whose page it is and when it was written, which a claim often rests on.
_OPENING = 300


def merged_passages(statements: Sequence[str], page: str) -> str:
    """The best passages for each statement, in page order, with `GAP` where text is left out.

    Shared words cannot choose in another language, so such a statement gets the whole page.
    """
    if len(page) <= CHARACTERS_A_STATEMENT:
        return page
    index = PageIndex(page)
    spans = [index.original_span(at, at) for at in range(len(index.sentences))]
    lengths = np.array([end - start + 1 for start, end in spans])
    kept = np.cumsum(lengths) - lengths < _OPENING
    for statement in statements:
        if other_language_share(main_language(statement), index.languages) >= BILINGUAL_SHARE:
            return page
        ranked = np.argsort(-_relevance(statement, index, lengths), kind="stable")
        spent = np.cumsum(lengths[ranked]) - lengths[ranked]
        kept[ranked[spent < CHARACTERS_A_STATEMENT]] = True
    pieces = []
    for is_kept, run in groupby(range(len(spans)), key=kept.__getitem__):
        places = list(run)
        text = index.quote(places[0], places[-1])
        pieces.append(text if is_kept else GAP if len(text) > 4 * len(GAP) else f"\n{text}\n")
    return min(page, "".join(pieces), key=len)


def _relevance(statement: str, index: PageIndex, lengths: NDArray[np.int64]) -> NDArray[np.float64]:
    """A sentence counts for the rare terms that it holds, and less for those of its neighbours."""
    held = index.holders(distinct_terms(statement) + digit_terms(statement))
    weights = rarity(held)
    own = held_weight(weights, held)
    around = held_weight(weights, widened(held, 1)) / 2 + held_weight(weights, widened(held, 4)) / 4
    return np.asarray((own + around) / (lengths + 200) ** 0.3, dtype=np.float64)
