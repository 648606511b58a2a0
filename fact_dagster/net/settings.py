"""Read limits, base URLs and keys from the environment, and refuse bad ones at once."""

import math
from collections.abc import Mapping

from fact_dagster.errors import InputError
from fact_dagster.net.addresses import parse_url


def number(env: Mapping[str, str], name: str, default: float, *, least: float = 0) -> float:
    text = env.get(name, "").strip()
    if not text:
        return default
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not (math.isfinite(value) and value >= least):
        raise InputError(f"{name} must be a number from {least:g} up, not {text!r}")
    return value


def count(env: Mapping[str, str], name: str, default: int, *, least: int = 0) -> int:
    value = number(env, name, default, least=least)
    if value != int(value):
        raise InputError(f"{name} must be a whole number, not {value:g}")
    return int(value)


def switch(env: Mapping[str, str], name: str) -> bool:
    text = env.get(name, "").strip().lower()
    if text not in ("", "0", "false", "no", "off", "1", "true", "yes", "on"):
        raise InputError(f"{name} must be 1 or 0, not {text!r}")
    return text in ("1", "true", "yes", "on")


def base_url(env: Mapping[str, str], name: str, default: str) -> str:
    """Without a trailing slash. A bad value is not quoted, since it may hold a password."""
    url = env.get(name, "").strip() or default
    if parse_url(url) is None:
        raise InputError(f"{name} must be an http:// or https:// address")
    return url.rstrip("/")


def secret(env: Mapping[str, str], name: str) -> str | None:
    key = env.get(name, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{name} holds a character that no key has; copy it again")
    return key or None


def redact(text: str, key: str | None) -> str:
    """Services quote a rejected key back in their messages."""
    return text.replace(key, "[key]") if key else text
