"""Whether a judge and the system that it rates come from one family of models."""

import re

from fact_dagster.method import asked_model, is_model
from fact_dagster.reference import paper_system

# The paper's families, and the words that their models and products are named with.
_NAMED_WITH = {
    "Claude": {"claude", "anthropic"},
    "Gemini": {"gemini", "gemma", "google"},
    "OpenAI": {"openai", "gpt", "chatgpt"},
    "Perplexity": {"perplexity", "sonar"},
    "xAI": {"xai", "grok"},
}


def model_name(engine: str) -> str:
    """`gemini-2.5-flash` out of `openrouter:google/gemini-2.5-flash+passages`."""
    return asked_model(engine).partition(":")[2].rpartition("/")[2].lower()


def shared_family(system: str, judge: str) -> str | None:
    """The provider does not count: an `openai:` server can run anybody's model."""
    if not is_model(judge):
        return None
    printed = paper_system(system)
    rated = {printed.family.lower()} if printed else set(_words(system))
    judging = _words(asked_model(judge).partition(":")[2])
    for family, words in _NAMED_WITH.items():
        if words.intersection(judging):
            return family if words & rated else None
    leading = _words(model_name(judge))[:1]
    return next((word.capitalize() for word in leading if len(word) > 2 and word in rated), None)


def _words(name: str) -> list[str]:
    return re.findall("[a-z]+", name.lower())
