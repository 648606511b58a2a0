"""Fetch a cited URL from its own server."""

import time
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date

import httpx

from fact_dagster.fetch.classify import Finding
from fact_dagster.fetch.document import Document, read_document
from fact_dagster.fetch.pages import PageRules, finding_of, finish
from fact_dagster.model import Page
from fact_dagster.net import redirects, settings
from fact_dagster.net.addresses import host_name, port_number
from fact_dagster.net.exchange import ExchangeError, Request, Response, check_address, exchange
from fact_dagster.net.limiter import Limiter
from fact_dagster.net.network import Network
from fact_dagster.net.retry import Backoff, retry_after

_TRIES = 3
_TRIES_WITHOUT_ANSWER = 2
_ACCEPT = "text/html,application/xhtml+xml,application/pdf,text/plain;q=0.9,*/*;q=0.8"


@dataclass
class _Visit:
    """One cited URL's way through redirects and retries."""

    url: str
    seconds_left: float  # waiting for a turn at the host does not count
    hops: list[str] = field(default_factory=list)
    cookies: httpx.Cookies | None = None  # some sites redirect until they get one back
    response: Response | None = None
    answered: bool = False

    @property
    def here(self) -> str:
        return self.hops[-1] if self.hops else self.url

    def headers(self) -> dict[str, str]:
        headers = {"Accept": _ACCEPT}
        if self.cookies:
            request = httpx.Request("GET", self.here, cookies=self.cookies)
            if (cookie := request.headers.get("Cookie", "")) and cookie.isascii():
                headers["Cookie"] = cookie
        return headers

    def move(self, reference: str, response: Response) -> None:
        if "set-cookie" in response.headers:
            self.cookies = self.cookies or httpx.Cookies()
            sent = [("set-cookie", value) for value in response.headers.get_list("set-cookie")]
            with suppress(ValueError):
                request = httpx.Request("GET", self.here)
                self.cookies.extract_cookies(httpx.Response(200, headers=sent, request=request))
        self.hops.append(redirects.join(self.here, reference))


class DirectFetcher:
    def __init__(self, network: Network) -> None:
        self._network = network
        self._rules = PageRules(network)
        self._backoff = Backoff.from_env(network.env)
        self._host_limit = settings.count(network.env, "FACT_HOST_LIMIT", 6)
        self._limiters: dict[tuple[str, int | None], Limiter] = {}

    def fetch(self, url: str, as_of: date | None) -> Page:
        visit = _Visit(url, seconds_left=2 * self._rules.timeout)
        document = self._follow(visit)
        response = visit.response
        unanswered = document.finding.status == "unreachable" and not visit.answered
        return finish(
            Page(
                url,
                "direct",
                *document.finding,
                document.text,
                final_url=visit.here if visit.answered else None,
                redirects=tuple(visit.hops),
                http_status=response.status if response else None,
                content_type=response.headers.get("content-type") if response else None,
                answered=not unanswered,
            )
        )

    def _follow(self, visit: _Visit) -> Document:
        while len(visit.hops) <= redirects.MOST_REDIRECTS:
            if objection := self._rules.objection(visit.here):
                return Document(objection)
            document = self._get(visit)
            if not (document.refresh and visit.response):
                return document
            visit.move(document.refresh, visit.response)
        looping = len(set(visit.hops)) < len(visit.hops)
        return Document(
            Finding("unreachable", "a redirect loop" if looping else "too many redirects")
        )

    def _get(self, visit: _Visit) -> Document:
        """One address, retried. An HTTP redirect comes back as a document's `refresh` does."""
        failures = 0
        while True:
            failures += 1
            wait = self._backoff.delay(failures)
            try:
                response = self._exchange(visit, wait)
            except ExchangeError as error:
                visit.answered |= error.answered
                document = Document(finding_of(error))
                if not error.transient or failures >= (
                    _TRIES if error.answered else _TRIES_WITHOUT_ANSWER
                ):
                    return document
            else:
                if target := redirects.location(response):
                    return Document(Finding("unreachable", "a redirect"), refresh=target)
                document = self._network.offload(read_document, response)
                passing = document.finding.status == "unreachable" and response.status >= 400
                if not passing or failures >= _TRIES:
                    return document
                wait = retry_after(response.headers) or wait
            if wait >= visit.seconds_left:
                return document
            visit.seconds_left -= wait
            self._network.pause(wait)

    def _exchange(self, visit: _Visit, backoff: float) -> Response:
        visit.response = None
        if visit.seconds_left <= 0:
            raise ExchangeError("timeout", f"timed out after {2 * self._rules.timeout:g} s in all")
        request = Request(
            visit.here,
            headers=visit.headers(),
            timeout=min(self._rules.timeout, visit.seconds_left),
            max_bytes=self._rules.max_bytes,
            guarded=True,
        )
        with self._limiter(visit.here).slot() as slot:
            started = time.monotonic()
            try:
                visit.response = response = exchange(self._network, request)
            finally:
                visit.seconds_left -= time.monotonic() - started
            visit.answered = True
            asked = retry_after(response.headers)
            if response.status == 429 or (response.status == 503 and asked):
                # A wait too long for this page to sit out is not put on the host's other pages.
                slot.throttled(asked if asked and asked < visit.seconds_left else backoff)
        return response

    def _limiter(self, url: str) -> Limiter:
        target = check_address(self._network, url, guarded=False)
        port = port_number(target)
        key = host_name(target), None if port in (80, 443) else port
        return self._limiters.get(key) or self._limiters.setdefault(
            key, Limiter(self._network, in_flight=self._host_limit)
        )
