"""How often two judges give one pair the same verdict."""

from collections import Counter
from collections.abc import Iterable

_DECIDED = ("supported", "unsupported")


def agreement(verdicts: Iterable[tuple[str | None, str | None]]) -> dict[str, float | None]:
    """Over the pairs that both decided: `unknown` comes from the page, and would pad the figure.

    Cohen's kappa is null when both judges give one and the same verdict throughout.
    """
    cells = Counter(verdicts)
    both, only_a, only_b, neither = (cells[a, b] for a in _DECIDED for b in _DECIDED)
    pairs, same = both + only_a + only_b + neither, both + neither
    by_chance = (both + only_a) * (both + only_b) + (neither + only_a) * (neither + only_b)
    room = pairs * pairs - by_chance
    return {
        "pairs": pairs,
        "agreement": same / pairs if pairs else None,
        "kappa": (same * pairs - by_chance) / room if room else None,
        "both_supported": both,
        "only_a_supported": only_a,
        "only_b_supported": only_b,
        "neither_supported": neither,
    }
