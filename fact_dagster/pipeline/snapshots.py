"""Get snapshots: from the pages that came with a report, from the window's own, or live."""

import uuid
from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass, fields, replace
from datetime import date
from itertools import chain, zip_longest
from typing import NamedTuple

from fact_dagster.fetch import host_answers, make_fetcher, recorded_page
from fact_dagster.hashing import digest
from fact_dagster.model import Page
from fact_dagster.net.network import Network
from fact_dagster.pipeline.run import Run
from fact_dagster.pipeline.saver import Saver
from fact_dagster.store.pages import stream_texts, text_row
from fact_dagster.store.record_tables import PAGE_TEXTS, SNAPSHOTS, SUPPLIED_PAGES
from fact_dagster.store.schema import Row
from fact_dagster.store.transaction import now
from fact_dagster.urls import canonical_url, host_of

NETWORK_DOWN = "no host answered at all, so the network looks down"
_CONTROL_HOSTS = 3


class Request(NamedTuple):
    fetcher: str
    url: str
    as_of: date | None


def request_for(run: Run, fetcher: str, url: str, collected: date | None) -> Request:
    return Request(fetcher, url, (collected or run.window.ends) if fetcher == "wayback" else None)


@dataclass(frozen=True)
class Attempt:
    page: Page  # without its text
    snapshot_id: str | None = None  # None for a page that was not fetched
    text_id: str | None = None


class SuppliedPages:
    """The pages that came with reports. Each serves only the reports that it came with."""

    def __init__(self, run: Run, page_sets: Iterable[str]) -> None:
        self._run = run
        with run.home.reading() as db:
            rows = db.select(SUPPLIED_PAGES, (), page_set=list(set(page_sets)))
        self._text_ids = {
            (row["page_set"], spell(row["url"])): row["text_id"]
            for spell in (canonical_url, str)  # the URL as it was given goes before its variants
            for row in rows
        }

    def text_id(self, page_sets: Iterable[str], url: str) -> str | None:
        keys = ((page_set, u) for page_set in page_sets for u in (url, canonical_url(url)))
        return next(filter(None, map(self._text_ids.get, keys)), None)

    def snapshots(
        self, wanted: Collection[tuple[str, str]], saver: Saver
    ) -> dict[tuple[str, str], Attempt]:
        """By (URL, text id)."""
        urls: dict[str, list[str]] = {}
        for url, text_id in wanted:
            urls.setdefault(text_id, []).append(url)
        attempts = {}
        for text_id, text in stream_texts(self._run.home, urls) if urls else ():
            for url in urls[text_id]:
                page = replace(recorded_page(url, text), text="")
                attempt = Attempt(page, digest(url, text_id, page.status, page.reason), text_id)
                saver.add({SNAPSHOTS: _snapshot_row(attempt, self._run)})
                attempts[url, text_id] = attempt
        return attempts


class LivePages:
    """One fetch for each URL and fetcher in a window, saved as it arrives."""

    def __init__(self, run: Run, network: Network, urls: Iterable[str], saver: Saver) -> None:
        self._run, self._network, self._saver = run, network, saver
        with run.home.reading() as db:
            rows = db.select(SNAPSHOTS, (), window=run.window.name, url=list(set(urls)))
        self._earlier: dict[Request, Attempt] = {}
        for row in sorted(rows, key=lambda row: row["fetched_at"]):
            self._earlier[Request(row["fetcher"], row["url"], row["as_of"])] = _attempt_of(row)
        self.attempts: dict[Request, Attempt] = {}
        self._heard = False
        # Silence is the page's fault only once some other host has answered.
        self._silent: list[tuple[Request, Page]] = []

    def get(self, requests: Iterable[Request]) -> None:
        todo: dict[str, list[Request]] = {}
        for request in sorted(set(requests) - self.attempts.keys(), key=lambda r: r.url):
            if earlier := self.known(request):
                self.attempts[request] = earlier
            else:
                todo.setdefault(host_of(request.url), []).append(request)
        # Hosts take turns, so that the limit on one does not leave the other threads idle.
        in_turns = list(filter(None, chain(*zip_longest(*todo.values()))))
        fetchers = {name: make_fetcher(name, self._network) for name in {r[0] for r in in_turns}}

        def fetch(request: Request) -> None:
            self._take(request, fetchers[request.fetcher].fetch(request.url, request.as_of))

        self._run.work_through(
            f"Fetching pages ({', '.join(sorted(fetchers))})",
            fetch,
            in_turns,
            total=len(in_turns),
            in_flight=self._run.concurrency,
            saver=self._saver,
        )

    def settle_silence(self) -> None:
        """Decide whether the hosts that never answered are down, or the network is."""
        if not self._silent:
            return
        is_up = self._heard or any(host_answers(url, self._network) for url in self._controls())
        for request, page in self._silent:
            if is_up:
                self._save(request, page)
            else:
                reason = f"{NETWORK_DOWN} ({page.reason})"
                self._take(request, replace(page, status="not_fetched", reason=reason))
        if not is_up:
            self._run.observer.say(f"While fetching, {NETWORK_DOWN}. The next run tries again.")

    def known(self, request: Request) -> Attempt | None:
        """The window's snapshot, if it still serves. A refusal depends on the hosts allowed now."""
        earlier = None if self._run.options.refetch else self._earlier.get(request)
        return None if earlier and earlier.page.status in ("unreachable", "refused") else earlier

    def _take(self, request: Request, page: Page) -> None:
        if page.status == "refused" and self._network.offline and not self._network.allow_hosts:
            # With every other pair pending, one refused URL would make a score of 0.
            page = replace(page, status="not_fetched", reason=f"offline; also, {page.reason}")
        if page.status == "not_fetched":
            self.attempts[request] = self._earlier.get(request) or Attempt(replace(page, text=""))
        elif page.status == "unreachable" and not page.answered and not self._heard:
            self._silent.append((request, page))
            self.attempts[request] = Attempt(page)
        else:
            self._heard |= page.answered and page.status != "refused"
            self._save(request, page)

    def _save(self, request: Request, page: Page) -> None:
        text = text_row(page.text) if page.text else None
        attempt = Attempt(
            replace(page, text=""), uuid.uuid4().hex, text["text_id"] if text else None
        )
        row = _snapshot_row(attempt, self._run) | {
            "url": request.url,
            "window": self._run.window.name,
            "as_of": request.as_of,
            "fetched_at": now(),
        }
        self._saver.add({SNAPSHOTS: row, PAGE_TEXTS: text} if text else {SNAPSHOTS: row})
        self.attempts[request] = attempt

    def _controls(self) -> list[str]:
        """URLs on hosts that have answered before."""
        with self._run.home.reading() as db:
            return db.values(
                "SELECT arg_max(url, fetched_at) FROM snapshots "
                "WHERE fetcher = 'direct' AND http_status IS NOT NULL "
                "GROUP BY split_part(url, '/', 3) ORDER BY max(fetched_at) DESC LIMIT ?",
                _CONTROL_HOSTS,
            )


def _snapshot_row(attempt: Attempt, run: Run) -> Row:
    row = asdict(attempt.page)
    del row["text"]
    return row | {
        "snapshot_id": attempt.snapshot_id,
        "text_id": attempt.text_id,
        "run_id": run.run_id,
    }


def _attempt_of(row: Row) -> Attempt:
    page = {field.name: row[field.name] for field in fields(Page) if field.name != "text"}
    page["redirects"] = tuple(page["redirects"])
    return Attempt(Page(**page), row["snapshot_id"], row["text_id"])
