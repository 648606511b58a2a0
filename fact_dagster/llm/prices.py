"""What a model's work costs in US dollars. An unknown price is None, and never 0.

genai-prices is imported only once a price is asked for, since that takes a quarter of a second.
"""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from fact_dagster.llm.names import is_same_model
from fact_dagster.llm.price_table import Price, read_price_table
from fact_dagster.settings import PRICES, Env

if TYPE_CHECKING:
    from genai_prices.data_snapshot import DataSnapshot
    from genai_prices.types import ModelPrice

_SNAPSHOT_DATE = re.compile(r"-(?:\d{4}-\d\d-\d\d|\d{8})$")
# Our providers, as genai-prices names them.
_LISTED_AS = {
    "anthropic": "anthropic",
    "gemini": "google",
    "openai": "openai",
    "openrouter": "openrouter",
    "perplexity": "perplexity",
    "xai": "x-ai",
}
# These search or research with another model, and are billed at its rates.
_BUILT_ON = {
    "deep-research-preview-04-2026": "gemini-3.1-pro-preview",
    "deep-research-max-preview-04-2026": "gemini-3.1-pro-preview",
    "gpt-5-search-api": "gpt-5",
}


@dataclass(frozen=True)
class Usage:
    input_tokens: int = 0  # with those read from a cache, and those written to one
    output_tokens: int = 0  # with the reasoning
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    searches: int = 0


class Prices:
    """The user's table, over the list prices."""

    def __init__(self, env: Env, moment: datetime | None = None) -> None:
        """Raises InputError if the file that FACT_PRICES names is bad."""
        file: Path | None = PRICES.read(env)
        self._users = read_price_table(file.expanduser()) if file else {}
        self._moment = moment

    def cost(self, name: str, usage: Usage, *, own_server: bool, calls: int = 1) -> float | None:
        """For PROVIDER:MODEL. `own_server` says that the base URL is not the vendor's.

        Such a server may run anything under any name, so only the user's table can price it.
        Where `usage` is the sum of several `calls`, their mean prompt decides if it is a long one.
        """
        moment, prompt_tokens = self._moment or datetime.now(UTC), usage.input_tokens // calls
        if rows := self._users_rows(name):
            rates = _users_rates(rows, moment, prompt_tokens)
        else:
            rates = None if own_server else _list_rates(name, moment, prompt_tokens)
        return None if rates is None else _charge(rates, usage)

    def billed_as(self, asked: str, answered_by: str | None) -> str:
        """The model that answered; but a user's price is for the name that they call."""
        if not answered_by or self._users_rows(asked) or is_same_model(asked, answered_by):
            return asked
        return f"{asked.partition(':')[0]}:{answered_by}"

    def _users_rows(self, name: str) -> list[Price]:
        name = name.casefold()
        return self._users.get(name) or self._users.get(_SNAPSHOT_DATE.sub("", name), [])


def how_to_give_price(name: str, *, own_server: bool) -> str:
    """A sentence or two for the user, where the price is unknown."""
    where = " at a base URL of your own" * own_server
    return (
        f"The price of {name}{where} is unknown. Set {PRICES.name} to a CSV file with the header "
        f"model,input,output and the row {name},IN,OUT, in dollars for a million tokens."
    )


def _users_rates(rows: list[Price], moment: datetime, prompt_tokens: int) -> "ModelPrice | None":
    from genai_prices.types import ModelPrice

    latest = max((row.since for row in rows if row.since <= moment.date()), default=None)
    tiers = [r for r in rows if r.since == latest and r.over_tokens < max(prompt_tokens, 1)]
    return ModelPrice(**max(tiers, key=lambda row: row.over_tokens).rates) if tiers else None


def _list_rates(name: str, moment: datetime, prompt_tokens: int) -> "ModelPrice | None":
    from genai_prices.types import ModelPrice, calc_unit_price

    provider, _, model = name.casefold().partition(":")
    model = model.removeprefix("models/")
    try:
        _, listed = _bundled().find_provider_model(
            _BUILT_ON.get(model, model), None, _LISTED_AS[provider], None
        )
    except LookupError:
        return None
    rates = {
        unit: calc_unit_price(rate, 1, prompt_tokens, per=1)  # of the prompt's tier
        for unit, rate in vars(listed.get_prices(moment)).items()
        if rate is not None
    }
    return ModelPrice(**rates)


@cache
def _bundled() -> "DataSnapshot":
    """The installed prices, even in a process that has set genai-prices to download others."""
    from genai_prices.data import providers
    from genai_prices.data_snapshot import DataSnapshot

    return DataSnapshot(providers, from_auto_update=False)


def _charge(rates: "ModelPrice", usage: Usage) -> float | None:
    from genai_prices import Usage as Counts

    if usage.searches and rates.web_searches_kcount is None:
        return None
    cached = min(usage.cached_tokens, usage.input_tokens)
    counts = Counts(
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        cache_read_tokens=cached,
        cache_write_tokens=min(usage.cache_write_tokens, usage.input_tokens - cached),
        web_searches=usage.searches,
    )
    return float(rates.calc_price(counts)["total_price"])
