"""Getting one completion out of a server that may be slow, busy, down or particular."""

import logging
import re
import threading
import time

from fact_dagster.errors import ServiceError
from fact_dagster.llm.dialect import (
    Completion,
    Fatal,
    Rejected,
    Settings,
    Throttled,
    TimedOut,
    Transient,
    Unsupported,
)
from fact_dagster.llm.providers import PROVIDERS
from fact_dagster.llm.replies import Json
from fact_dagster.net.access import offline_reason
from fact_dagster.net.exchange import exchange
from fact_dagster.net.limiter import Limiter
from fact_dagster.net.messages import ExchangeError
from fact_dagster.net.network import Network
from fact_dagster.net.retry import Backoff
from fact_dagster.net.settings import redact
from fact_dagster.text.safe import one_line

_log = logging.getLogger(__name__)

_TRIES, _TRIES_IF_SLOW = 5, 2
_LONGEST_WAIT = 600  # seconds
# Failed calls in a row, after which calls get one try, and then none.
_SUSPECT, _DOWN = 3, 10
_PAUSES = 10  # asked for in a row, with no answer between them, before the server counts as down
_PROBE_INTERVAL = 30  # times the first backoff
_MASKED_KEY = re.compile(r"[\w-]*\*{4,}[\w-]*")


class Health:
    """What the latest calls say about a server, so that an outage is waited out only once."""

    def __init__(self, probe_seconds: float) -> None:
        self._probe_seconds = probe_seconds
        self._lock = threading.Lock()
        self._failed_calls = self._pauses = 0
        self._paused_at = self._next_probe = 0.0
        self.cause = ""

    @property
    def down(self) -> bool:
        return self._failed_calls >= _DOWN or self._pauses >= _PAUSES

    @property
    def suspect(self) -> bool:
        return self.down or self._failed_calls >= _SUSPECT

    def admits(self) -> bool:
        """While the server is down, one call now and then finds out whether it is back."""
        with self._lock:
            if not self.down:
                return True
            if time.monotonic() < self._next_probe:
                return False
            self._next_probe = time.monotonic() + self._probe_seconds
            return True

    def answered(self) -> None:
        with self._lock:
            self._failed_calls = self._pauses = 0

    def failed(self, cause: str) -> None:
        with self._lock:
            self._failed_calls += 1
            self._note(cause)

    def throttled(self, cause: str, sent_at: float) -> None:
        with self._lock:
            if sent_at > self._paused_at:  # calls that were turned away together count once
                self._pauses += 1
                self._paused_at = time.monotonic()
            self._note(cause)

    def _note(self, cause: str) -> None:
        self.cause = cause
        self._next_probe = time.monotonic() + self._probe_seconds


class Service:
    """One model's server, for one run. Safe to use from many threads."""

    def __init__(self, settings: Settings, network: Network) -> None:
        self.dialect = PROVIDERS[settings.provider].dialect(settings)
        self._settings = settings
        self._name = f"{settings.provider}:{settings.model}"
        self._network = network
        self._limiter = Limiter(network, per_minute=settings.rate)
        self._backoff = Backoff.from_env(network.env)
        self._health = Health(self._backoff.first * _PROBE_INTERVAL)
        self._lock = threading.Lock()
        self._without: frozenset[str] = frozenset()
        self._fatal = settings.missing_key

    def require_open(self) -> None:
        """Raises Rejected when offline, and ServiceError when every call would be refused."""
        if reason := offline_reason(self._network, self._settings.base_url):
            raise Rejected(reason)
        if self._fatal:
            raise ServiceError(self._fatal)

    def complete(self, prompt: str, schema: Json, cap: int) -> Completion:
        """Raises Rejected when this call gets no reply, and ServiceError when none will."""
        failures = pauses = 0
        while True:
            try:
                return self._try(prompt, schema, cap, pauses)
            except Unsupported as refusal:
                self._leave_out(refusal.option)
            except Throttled as error:
                pauses += 1
                if self._health.down or pauses >= 2 * _PAUSES:
                    raise Rejected(f"the server kept asking to wait ({error})") from None
            except Transient as error:
                failures += 1
                tries = _TRIES_IF_SLOW if isinstance(error, TimedOut) else _TRIES
                if failures >= tries or self._health.suspect:
                    self._health.failed(str(error))
                    raise Rejected(f"the server failed ({error})") from None
                self._network.pause(self._backoff.delay(failures))

    def scrub(self, message: str) -> str:
        """A server's words, fit to store and show."""
        without_key = redact(message, self._settings.key)[:1000]
        return one_line(_MASKED_KEY.sub("[key]", without_key), 400)

    def _try(self, prompt: str, schema: Json, cap: int, pauses: int) -> Completion:
        with self._limiter.slot() as slot:
            if self._fatal:
                raise ServiceError(self._fatal)
            if not self._health.admits():
                raise Rejected(f"not sent, since the server keeps failing ({self._health.cause})")
            request = self.dialect.request(prompt, schema, cap, self._without)
            sent_at = time.monotonic()
            try:
                completion = self.dialect.read(request, exchange(self._network, request))
            except ExchangeError as error:
                if error.fault == "tls":
                    raise self._stop(error.reason) from None
                if error.fault == "timeout":
                    raise TimedOut(f"{error.reason}; see FACT_MODEL_TIMEOUT") from None
                raise (Transient if error.transient else Rejected)(error.reason) from None
            except Fatal as error:
                raise self._stop(str(error)) from None
            except Throttled as error:
                wait = self._backoff.delay(pauses + 1) if error.seconds is None else error.seconds
                if error.seconds and wait > _LONGEST_WAIT:
                    minutes = f"{wait / 60:,.0f} minutes"
                    raise self._stop(f"the service asks to wait {minutes} ({error})") from None
                self._health.throttled(str(error), sent_at)
                slot.throttled(0 if self._health.down else wait)
                raise
        self._health.answered()
        return completion

    def _leave_out(self, option: str) -> None:
        with self._lock:
            if option in self._without:
                return
            self._without |= {option}
        changes_answers = option in ("temperature", "reasoning_effort", "thinkingConfig")
        level = logging.WARNING if changes_answers else logging.DEBUG
        _log.log(level, "%s does not take %s, so its own default applies", self._name, option)

    def _stop(self, cause: str) -> ServiceError:
        self._fatal = f"{self._name}: {self.scrub(cause)}"
        return ServiceError(self._fatal)
