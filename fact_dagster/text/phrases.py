"""Small wordings and comparisons that several layers need."""

from collections.abc import Mapping, Sequence
from typing import Any


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(items: Sequence[str], most: int = 8) -> str:
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more


def percent(rate: float | None) -> str:
    return "n/a" if rate is None else f"{100 * rate:.1f}%"


def with_interval(row: Mapping[str, Any], rate: str, digits: int = 0) -> str:
    low, high = row[f"{rate}_low"], row[f"{rate}_high"]
    ends = "" if low is None else f" ({100 * low:.{digits}f}-{100 * high:.{digits}f})"
    return percent(row[rate]) + ends


def prompt_key(prompt: str) -> str:
    """A task's question without its case, spacing and punctuation."""
    return "".join(filter(str.isalnum, prompt.casefold()))


def same_prompt(one: str | None, other: str | None) -> bool:
    """True unless both are given and differ."""
    return not one or not other or prompt_key(one) == prompt_key(other)
