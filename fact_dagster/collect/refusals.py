"""What an error from a search API means. Vendors copy one another's, so one reading serves all."""

import re

from fact_dagster.collect.vendor import error_message
from fact_dagster.llm.anthropic import workspace_refusal
from fact_dagster.llm.dialect import LONGEST_WAIT, Fatal, Rejected, Throttled, describe, dig
from fact_dagster.net.messages import Response
from fact_dagster.net.retry import retry_after

_OVERLOADED = 529
_NO_CREDIT = re.compile(
    r"insufficient_quota|credit.balance|spend(?:ing)?.limit|usage.limit|credits are depleted"
    r"|available credits|any credits",
    re.IGNORECASE,
)
_DAILY_QUOTA = re.compile(r'"quotaId":\s*"\w*PerDay')
_BAD_KEY = re.compile("API_KEY_INVALID|incorrect API key", re.IGNORECASE)
_NO_SUCH_MODEL = re.compile(
    r"model_not_found|not a valid model|invalid model|\bmodel \S* ?(?:not found|does not exist)",
    re.IGNORECASE,
)
_RETRY_DELAY = re.compile(r'"retryDelay":\s*"([0-9]+(?:\.[0-9]+)?)s"')


class NoAnswer(Exception):
    """Nothing tells whether the request was taken on, and billed."""


def refusal_in(response: Response) -> Exception:
    """All but NoAnswer say for certain that the request was turned away."""
    status, said, body = response.status, response.text[:10_000], response.json()
    message = error_message(dig(body, "error") or dig(body, 0, "error") or body)
    cause = describe(status, message)
    delay = _RETRY_DELAY.search(said)
    wait = float(delay[1]) if delay else retry_after(response.headers)
    # A gateway also answers 503 after it has passed a request on; only the vendor's word counts.
    is_busy = status in (429, _OVERLOADED) or (status == 503 and "overloaded" in message.lower())
    if not is_busy and (status >= 500 or status == 408):
        return NoAnswer(cause)
    if _NO_CREDIT.search(said) or (status == 402 and wait is None):
        return Fatal(f"the balance is empty, or a spending limit is reached ({cause})")
    if _DAILY_QUOTA.search(said):
        return Fatal(f"the daily quota is used up ({cause})")
    if is_busy or status == 402:
        if wait and wait > LONGEST_WAIT:
            return Fatal(f"the service asks to wait {wait / 60:,.0f} minutes ({cause})")
        return Throttled(cause, wait)
    if refusal := workspace_refusal(status, message):
        return refusal
    if status == 401 or _BAD_KEY.search(said):
        return Fatal(f"the key was not accepted ({cause})")
    if status == 404 or _NO_SUCH_MODEL.search(said):
        return Fatal(f"the model is unknown or retired, or the base URL is wrong ({cause})")
    is_moderated = status == 403 and dig(body, "error", "metadata", "reasons")
    if status in (400, 409, 413, 422) or is_moderated:
        return Rejected(cause)
    return Fatal(f"the service refuses these calls ({cause})")
