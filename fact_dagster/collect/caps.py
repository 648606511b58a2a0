"""A system's caps in a window. They hold until the user changes or clears them."""

import json
from dataclasses import dataclass, replace

from fact_dagster.collect.attempts import Journal
from fact_dagster.collect.order import Order
from fact_dagster.errors import InputError, StoreError
from fact_dagster.options import NONE, check_cap

_FILE = "caps.json"


@dataclass(frozen=True)
class Caps:
    max_cost: float | None = None
    max_tokens: float | None = None


def caps_for(journal: Journal, order: Order) -> Caps | None:
    """Those that the order names, over those that were kept. None if nobody has chosen any."""
    kept = _kept(journal)
    if not order.names_a_cap:
        return kept
    given = {"max_cost": order.max_cost, "max_tokens": order.max_tokens}
    named = {name: None if cap == NONE else float(cap) for name, cap in given.items() if cap}
    return replace(kept or Caps(), **named)


def keep_caps(journal: Journal, order: Order) -> None:
    if order.names_a_cap and (caps := caps_for(journal, order)):
        journal.write(_FILE, json.dumps(vars(caps)))


def _kept(journal: Journal) -> Caps | None:
    file = journal.folder / _FILE
    if not file.exists():
        return None
    try:
        kept = json.loads(file.read_text(encoding="utf-8"))
        for name in vars(Caps()):
            check_cap(name, kept[name])
        return Caps(**kept)
    except (OSError, ValueError, LookupError, TypeError, InputError) as error:
        raise StoreError(
            f"{file} cannot be read ({error}). Delete it, and give the cap again."
        ) from None
