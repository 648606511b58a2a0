"""The caps on what a home spends. Each holds over all runs, until it is raised or cleared.

A file, not rows: a call's estimate is saved before the call starts, so that a killed run's last
calls count too, and a transaction for each call would be too slow.
"""

import json
import threading
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from fact_dagster.choosing import missing_prices
from fact_dagster.errors import InputError, StoreError
from fact_dagster.files.writing import whole
from fact_dagster.methods import Method, model_of
from fact_dagster.net.limits import Budget
from fact_dagster.options import NONE, Options
from fact_dagster.settings import Env
from fact_dagster.store.home import Home
from fact_dagster.text.money import dollars

COST, TOKENS = "--max-cost", "--max-tokens"


@dataclass
class Cap:
    limit: float
    spent: float = 0  # since the cap was first set, with the estimates of the calls in flight

    @property
    def left(self) -> float:
        return max(self.limit - self.spent, 0)


Caps = Mapping[str, Cap]  # by flag


def amount(flag: str, value: float) -> str:
    return dollars(value) if flag == COST else f"{value:,.0f} tokens"


def caps_in_force(home: Home, options: Options) -> Caps:
    """The home's, as these options set, change or clear them. Saves nothing."""
    caps = _load(home)
    for flag, limit in ((COST, options.max_cost), (TOKENS, options.max_tokens)):
        if limit == NONE:
            caps.pop(flag, None)
        elif limit is not None:
            caps[flag] = Cap(float(limit), caps[flag].spent if flag in caps else 0)
    return caps


def open_budget(home: Home, options: Options, methods: Iterable[Method], env: Env) -> "HomeBudget":
    """Saves the caps that the options give. The caller holds the home's run lock."""
    caps = caps_in_force(home, options)
    if COST in caps:
        # A model without a price turns its own calls away. Nothing would stop a plug-in.
        plug_ins = [
            Method(judge=method.judge)
            for method in methods
            if method.reaches_something and not model_of(method.judge.name)
        ]
        if missing := missing_prices(plug_ins, env):
            raise InputError(
                f"This home's {COST} cannot be kept. {missing[0]} To go on, give {COST} {NONE}."
            )
    if options.max_cost or options.max_tokens:
        _save(home, caps)
    return HomeBudget(home, caps)


class HomeBudget(Budget):
    """Starts from what was spent under the caps, and saves all that it adds to that."""

    def __init__(self, home: Home, caps: Caps) -> None:
        tokens, cost = caps.get(TOKENS), caps.get(COST)
        super().__init__(int(tokens.limit) if tokens else None, cost.limit if cost else None)
        super().settle(0, int(tokens.spent) if tokens else 0, cost=cost.spent if cost else 0)
        self._home, self.caps = home, caps
        self._estimates: dict[int, tuple[int, float]] = {}  # of the call that each thread is in
        self._saving = threading.Lock()

    def reserve(
        self, tokens: int, cost: float = 0.0, at_most: tuple[int, float] | None = None
    ) -> bool:
        if not super().reserve(tokens, cost, at_most):
            return False
        self._estimates[threading.get_ident()] = tokens, cost
        try:
            self._count(tokens, cost)
        except StoreError:
            set_aside, cost_set_aside = at_most or (tokens, cost)
            self.settle(set_aside, 0, cost_set_aside)
            raise
        return True

    def settle(
        self, reserved: int, spent: int, reserved_cost: float = 0.0, cost: float = 0.0
    ) -> None:
        counted_tokens, counted_cost = self._estimates.pop(threading.get_ident(), (0, 0.0))
        with suppress(StoreError):  # the reply is paid for, and its estimate is in the file
            self._count(spent - counted_tokens, cost - counted_cost)
        super().settle(reserved, spent, reserved_cost, cost)

    def _count(self, tokens: int, cost: float) -> None:
        if not self.caps:
            return
        with self._saving:
            for flag, cap in self.caps.items():
                cap.spent = round(cap.spent + (cost if flag == COST else tokens), 12)
            _save(self._home, self.caps)


def _file(home: Home) -> Path:
    return home.path / "caps.json"


def _load(home: Home) -> dict[str, Cap]:
    file = _file(home)
    if not file.exists():
        return {}
    try:
        with home.plain_errors():
            saved = json.loads(file.read_bytes())
        return {flag: Cap(float(cap["limit"]), float(cap["spent"])) for flag, cap in saved.items()}
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise StoreError(
            f"{file} is damaged ({error!r}). Delete it, and give {COST} or {TOKENS} again."
        ) from None


def _save(home: Home, caps: Caps) -> None:
    with home.plain_errors(), whole(_file(home)) as part:
        part.write_text(json.dumps(caps, default=vars), encoding="utf-8")
