"""Model names, and the settings that the environment gives each provider."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from fact_dagster.errors import InputError
from fact_dagster.llm.dialect import DialectFactory, Settings
from fact_dagster.llm.gemini import Gemini
from fact_dagster.llm.openai import OpenAI, OpenRouter
from fact_dagster.net.settings import base_url, count, number, secret


@dataclass(frozen=True)
class Provider:
    dialect: DialectFactory
    base_url: str
    context: int
    temperature: float | None
    can_self_host: bool = False  # whether a custom base URL may be a server that has no keys


PROVIDERS = {
    # Google advises its default temperature for thinking models.
    "gemini": Provider(Gemini, "https://generativelanguage.googleapis.com", 1_000_000, None),
    "openai": Provider(OpenAI, "https://api.openai.com/v1", 128_000, 0.0, can_self_host=True),
    "openrouter": Provider(OpenRouter, "https://openrouter.ai/api/v1", 128_000, 0.0),
}
_LEADERBOARD_MODELS = {"openrouter": "openai/gpt-5.4-mini", "openai": "gpt-5.4-mini"}
_DATE = r"(?:-preview)?[-@](?:\d{4}-\d\d-\d\d|\d{8}|\d\d-\d\d|\d\d-\d{4}|\d{3,4})"


def read_settings(name: str, env: Mapping[str, str]) -> Settings:
    prefix, _, model = name.partition(":")
    if prefix not in PROVIDERS or not re.fullmatch(r"\S+", model) or not model.isprintable():
        forms = ", ".join(f"{each}:MODEL" for each in PROVIDERS)
        raise InputError(f"{name!r} is not a model's name; write one of {forms}")
    provider = PROVIDERS[prefix]
    key_name, url_name = f"{prefix.upper()}_API_KEY", f"{prefix.upper()}_BASE_URL"
    key, url = secret(env, key_name), base_url(env, url_name, provider.base_url)
    self_hosted = provider.can_self_host and url != provider.base_url
    missing_key = None
    if not key and not self_hosted:
        missing_key = f"{name} needs a key: set {key_name} in the environment or in .env"
        missing_key += f", or set {url_name} to a server of your own" * provider.can_self_host
    temperature, reasoning = provider.temperature, None
    if prefix in _LEADERBOARD_MODELS and model in (_LEADERBOARD_MODELS[prefix], _fact_model(env)):
        temperature, reasoning = None, "low"
    return Settings(
        provider=prefix,
        model=model,
        context=count(env, "FACT_MODEL_CONTEXT", provider.context, least=1024),
        temperature=_temperature(env, temperature),
        reasoning=_reasoning(env, reasoning),
        base_url=url,
        self_hosted=self_hosted,
        key=key,
        missing_key=missing_key,
        rate=count(env, "FACT_MODEL_RATE", 0),
        timeout=number(env, "FACT_MODEL_TIMEOUT", 300, least=0.01),
    )


def leaderboard_model(env: Mapping[str, str]) -> str:
    """The model that the benchmark's release would use in this environment."""
    backend = env.get("LLM_BACKEND", "").strip().lower() or "openrouter"
    if backend not in _LEADERBOARD_MODELS:
        raise InputError(f"LLM_BACKEND must be openrouter or openai, not {backend!r}")
    return f"{backend}:{_fact_model(env) or _LEADERBOARD_MODELS[backend]}"


def is_same_model(asked: str, answered: str) -> bool:
    """Whether the version that answered is the model asked for, or a dated version of it."""
    prefix, _, model = asked.partition(":")
    model = _bare(model if prefix in PROVIDERS else asked)
    # A router leaves out a routing suffix, such as `:nitro`.
    names = {model, model.partition(":")[0]} if prefix == "openrouter" else {model}
    return any(re.fullmatch(f"{re.escape(each)}(?:{_DATE})?", _bare(answered)) for each in names)


def _bare(model: str) -> str:
    """Without a publisher or folder before it, and without an ending that names no version."""
    return re.sub(r"(?:[:-]latest|\.gguf)$", "", model.strip().lower().rpartition("/")[2])


def _fact_model(env: Mapping[str, str]) -> str:
    return env.get("FACT_MODEL", "").strip()


def _temperature(env: Mapping[str, str], usual: float | None) -> float | None:
    text = env.get("FACT_MODEL_TEMPERATURE", "").strip().lower()
    if not text:
        return usual
    return None if text == "default" else number(env, "FACT_MODEL_TEMPERATURE", 0)


def _reasoning(env: Mapping[str, str], usual: str | None) -> str | None:
    text = env.get("FACT_MODEL_REASONING", "").strip().lower()
    if not re.fullmatch("[a-z]*|-?[0-9]{1,7}", text):
        raise InputError(f"FACT_MODEL_REASONING must be a level, such as low, not {text!r}")
    return None if text == "default" else text or usual
