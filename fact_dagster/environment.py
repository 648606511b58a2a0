"""Keys and settings: the process's environment, over a `.env` file in the working folder."""

import io
import os
from pathlib import Path

from fact_dagster.errors import InputError


def environment() -> dict[str, str]:
    file = Path(".env")
    if not file.is_file() or not file.read_bytes().strip():
        return dict(os.environ)
    from dotenv import dotenv_values

    from fact_dagster.files import read_text

    saved = dotenv_values(stream=io.StringIO(read_text(file)))
    return {name: value for name, value in saved.items() if value} | dict(os.environ)


def forced_offline(env: dict[str, str]) -> bool:
    value = env.get("FACT_OFFLINE", "").strip().lower()
    if value not in ("", "0", "false", "no", "off", "1", "true", "yes", "on"):
        raise InputError(f"FACT_OFFLINE is '{value}'; it must be 1 or 0")
    return value in ("1", "true", "yes", "on")
