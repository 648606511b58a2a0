"""Call a service within its limits, retry its passing faults, and let it rest when it is down."""

import threading
import time
from collections.abc import Callable
from contextlib import nullcontext
from typing import NamedTuple

from fact_dagster.net.access import offline_reason
from fact_dagster.net.exchange import ExchangeError, Request, Response, exchange
from fact_dagster.net.limiter import Limiter
from fact_dagster.net.network import Network
from fact_dagster.net.retry import Backoff, retry_after

_TRIES = 4
_TRIES_WHEN_THROTTLED = 8
_LONGEST_WAIT = 120.0
_FAILED_ROUNDS = 12
_OUTAGE_BACKOFFS = 10  # an outage has lasted at least this many first waits
_REST_SECONDS = 60.0


class Unavailable(Exception):
    """The service gave no answer about the page, which is therefore pending."""


class Setback(NamedTuple):
    """A reply that is worth another try."""

    reason: str
    throttled: bool = False
    wait: float | None = None
    page_may_be_at_fault: bool = False  # if so, the last such reply is returned


def common_setback(response: Response) -> Setback | None:
    if response.status not in (408, 429) and response.status < 500:
        return None
    return Setback(f"HTTP {response.status}", response.status == 429, retry_after(response.headers))


class _Health:
    """Spares thousands of URLs their retries during an outage."""

    def __init__(self, shortest_outage: float) -> None:
        self._shortest_outage = shortest_outage
        self._lock = threading.Lock()
        self._rounds = 0
        self._first_failure = self._last_failure = self._rests_until = 0.0
        self._reason = ""

    def check(self) -> None:
        if time.monotonic() < self._rests_until:
            raise Unavailable(self._reason)

    def succeeded(self) -> None:
        with self._lock:
            self._rounds = 0

    def failed(self, started: float, reason: str) -> None:
        with self._lock:
            if started < self._last_failure:  # calls that fail side by side count once
                return
            self._last_failure = now = time.monotonic()
            self._first_failure = self._first_failure if self._rounds else now
            self._rounds += 1
            if (
                self._rounds >= _FAILED_ROUNDS
                and now - self._first_failure >= self._shortest_outage
            ):
                self.rest(_REST_SECONDS, reason)

    def rest(self, seconds: float, reason: str) -> None:
        self._reason = reason
        self._rests_until = time.monotonic() + seconds


class Service:
    def __init__(
        self,
        name: str,
        network: Network,
        limiter: Limiter,
        setback_of: Callable[[Response], Setback | None] = common_setback,
    ) -> None:
        self._name = name
        self._network = network
        self._limiter = limiter
        self._setback_of = setback_of
        self._backoff = Backoff.from_env(network.env)
        self._health = _Health(_OUTAGE_BACKOFFS * self._backoff.first)

    def call(self, request: Request, also_within: Limiter | None = None) -> Response:
        """Raises Unavailable, or ExchangeError for a body that is too large or undecodable."""
        if reason := offline_reason(self._network, request.url):
            raise Unavailable(reason)
        failures = 0
        while True:
            failures += 1
            self._health.check()
            with also_within.slot() if also_within else nullcontext(), self._limiter.slot() as slot:
                self._health.check()
                started = time.monotonic()
                response, setback = self._try(request)
                if setback is None:
                    assert response is not None
                    self._health.succeeded()
                    return response
                wait = setback.wait or self._backoff.delay(failures)
                state = "is limiting our calls" if setback.throttled else "is unavailable"
                reason = f"{self._name} {state}: {setback.reason}"
                if wait > _LONGEST_WAIT:
                    reason += f"; it asks for a wait of {wait:.0f} s"
                    self._health.rest(wait, reason)
                    raise Unavailable(reason)
                if setback.throttled:
                    slot.throttled(wait)
                if not setback.page_may_be_at_fault:
                    self._health.failed(started, reason)
            if failures >= (_TRIES_WHEN_THROTTLED if setback.throttled else _TRIES):
                if response and setback.page_may_be_at_fault:
                    return response
                raise Unavailable(reason)
            self._network.pause(wait)

    def _try(self, request: Request) -> tuple[Response | None, Setback | None]:
        try:
            response = exchange(self._network, request)
        except ExchangeError as error:
            if error.transient:
                return None, Setback(error.reason)
            if error.fault in ("too_large", "encoding"):
                raise
            raise Unavailable(f"{self._name} is unavailable: {error}") from None
        return response, self._setback_of(response)
