"""How long to wait before trying again."""

import math
import random
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from fact_dagster.net.settings import number


@dataclass(frozen=True)
class Backoff:
    first: float = 1.0  # seconds

    @classmethod
    def from_env(cls, env: Mapping[str, str]) -> "Backoff":
        return cls(number(env, "FACT_BACKOFF", cls.first))

    def delay(self, failures: int) -> float:
        """Doubles with each failure, counted from 1, up to 32 times the first wait.

        The jitter keeps threads that failed together from coming back together.
        """
        return self.first * 2.0 ** min(failures - 1, 5) * random.uniform(0.75, 1.25)


def http_date(text: str) -> datetime | None:
    try:
        moment = parsedate_to_datetime(text)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that a response's Retry-After asks for, if it has a valid one."""
    text = headers.get("Retry-After", "").strip()
    try:
        seconds = float(text)
    except ValueError:
        moment = http_date(text)
        if moment is None:
            return None
        # The server's own clock, where it gives one, since ours may differ.
        now = http_date(headers.get("Date", "")) or datetime.now(UTC)
        seconds = (moment - now).total_seconds()
    return max(seconds, 0.0) if math.isfinite(seconds) else None
