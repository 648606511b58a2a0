"""OpenRouter's chat completions, with its search tool."""

from collections.abc import Sequence
from dataclasses import replace

from fact_dagster.collect.vendor import Finished, RawReply, Status, dig_amount
from fact_dagster.collect.vendors.openai_chat import Chat
from fact_dagster.llm.dialect import dig
from fact_dagster.llm.replies import Json
from fact_dagster.settings import Env

# The makers that have a search, and their own hosts. Anywhere else, OpenRouter falls back to Exa.
_HOSTS_WITH_SEARCH = {
    "anthropic": ["anthropic"],
    "google": ["google-ai-studio", "google-vertex"],
    "openai": ["openai"],
    "perplexity": ["perplexity"],
    "x-ai": ["xai"],
}
_LEAST_SEARCH_FEE = 0.0005  # dollars; less is rounding


class OpenRouter(Chat):
    provider, usual_url, reports_cost = "openrouter", "https://openrouter.ai/api/v1", True

    @property
    def options(self) -> Json:
        # Unless the engine is pinned, the search may not be that of the model's own vendor.
        search = {"type": "openrouter:web_search", "parameters": {"engine": "native"}}
        return {"model": self.model, "tools": [search]}

    @property
    def has_own_search(self) -> bool:
        return self._hosts is not None

    @property
    def _hosts(self) -> list[str] | None:
        return _HOSTS_WITH_SEARCH.get(self.model.lower().lstrip("~").partition("/")[0])

    def warning(self, env: Env) -> str | None:
        if self.has_own_search:
            return None
        return f"{self.model} has no search of its own, so OpenRouter will search for it with Exa."

    def request(self, prompt: str, replies: Sequence[RawReply]) -> tuple[str, Json]:
        path, body = super().request(prompt, replies)
        return path, body | ({"provider": {"only": self._hosts}} if self._hosts else {})

    def status(self, replies: Sequence[RawReply]) -> Status:
        status = super().status(replies)
        if isinstance(status, Finished) and (not self.has_own_search or _has_fee(replies[-1])):
            return replace(status, doubt="rests on OpenRouter's search, not on the model's own")
        return status

    def reported_cost(self, reply: RawReply) -> float | None:
        fee = dig_amount(reply, "usage", "cost")
        if not dig(reply, "usage", "is_byok"):
            return fee
        # With the user's own key, the model's vendor bills its share apart.
        share = dig_amount(reply, "usage", "cost_details", "upstream_inference_cost")
        return None if fee is None or share is None else fee + share


def _has_fee(reply: RawReply) -> bool:
    """OpenRouter adds to the host's bill only for a search that it ran itself."""
    cost = dig_amount(reply, "usage", "cost")
    hosts = dig_amount(reply, "usage", "cost_details", "upstream_inference_cost")
    return bool(cost and hosts and cost - hosts > _LEAST_SEARCH_FEE)
