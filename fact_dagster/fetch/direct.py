"""Fetch a cited URL from its own server."""

import time
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date

import httpx

from fact_dagster import settings
from fact_dagster.fetch.classify import Finding
from fact_dagster.fetch.document import Document, read_document
from fact_dagster.fetch.live import LiveFetcher, finding_of, finish
from fact_dagster.model import Page
from fact_dagster.net.exchange import ExchangeError, Request, Response, check_address, exchange
from fact_dagster.net.limits import Limiter
from fact_dagster.net.messages import MOST_REDIRECTS, redirect_target, redirect_url
from fact_dagster.net.network import Network
from fact_dagster.net.retry import Setback, retry, retry_after
from fact_dagster.urls import host_name, port_number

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

    def spend(self, seconds: float) -> bool:
        """Take time for a wait, if there is that much left."""
        if seconds >= self.seconds_left:
            return False
        self.seconds_left -= seconds
        return True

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
        self.hops.append(redirect_url(self.here, reference))


class DirectFetcher(LiveFetcher):
    def __init__(self, network: Network) -> None:
        super().__init__(network)
        self._host_limit = settings.HOST_LIMIT.read(network.env)
        self._limiters: dict[tuple[str, int | None], Limiter] = {}

    def fetch(self, url: str, as_of: date | None) -> Page:
        visit = _Visit(url, seconds_left=2 * self.timeout)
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
        while len(visit.hops) <= MOST_REDIRECTS:
            if objection := self.objection(visit.here):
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
        failed: list[Document] = []

        def attempt(backoff: float) -> Document:
            try:
                response = self._exchange(visit, backoff)
            except ExchangeError as error:
                visit.answered |= error.answered
                failed.append(Document(finding_of(error)))
                tries = _TRIES if error.answered else _TRIES_WITHOUT_ANSWER
                raise Setback(error.reason, tries if error.transient else 1) from None
            if target := redirect_target(response):
                return Document(Finding("unreachable", "a redirect"), refresh=target)
            document = self._network.offload(read_document, response)
            if document.finding.status == "unreachable" and response.status >= 400:
                failed.append(document)
                raise Setback(document.finding.reason, _TRIES, retry_after(response.headers))
            return document

        try:
            return retry(self._network, attempt, lambda _, wait: visit.spend(wait))
        except Setback:
            return failed[-1]

    def _exchange(self, visit: _Visit, backoff: float) -> Response:
        visit.response = None
        if visit.seconds_left <= 0:
            raise ExchangeError("timeout", f"timed out after {2 * self.timeout:g} s in all")
        request = Request(
            visit.here,
            headers=visit.headers(),
            timeout=min(self.timeout, visit.seconds_left),
            max_bytes=self.max_bytes,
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
