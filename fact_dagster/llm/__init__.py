"""Language models for the steps: clients, prompts, the call log's use and the token budget."""

from fact_dagster.llm.budget import Budget
from fact_dagster.llm.client import Model, check_model, open_model
from fact_dagster.llm.providers import is_same_model, leaderboard_model
from fact_dagster.llm.templates import read_prompts, write_prompts

__all__ = [
    "Budget",
    "Model",
    "check_model",
    "is_same_model",
    "leaderboard_model",
    "open_model",
    "read_prompts",
    "write_prompts",
]
