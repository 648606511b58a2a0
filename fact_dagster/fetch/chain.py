"""Walk cited URLs down their chains of fetchers. A run, a dry run and a check share this."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cache
from itertools import chain, zip_longest
from typing import NamedTuple

from fact_dagster.fetch.recorded import RecordedFetcher, by_spelling, recorded_page
from fact_dagster.hashing import digest, text_digest
from fact_dagster.methods import RECORDED, Fetcher, Setup, Tools, open_fetcher
from fact_dagster.model import Page, PageStatus
from fact_dagster.net.network import Network
from fact_dagster.urls import host_of
from fact_dagster.work import Workload

NETWORK_DOWN = "no host answered at all, so the network looks down"
_MOST_TELLING: tuple[PageStatus, ...] = ("dead", "blocked", "unreadable", "refused", "unreachable")


class Lookup(NamedTuple):
    fetcher: str
    url: str
    as_of: date | None  # only an archive is given one


@dataclass(frozen=True)
class Attempt:
    page: Page  # without its text
    snapshot_id: str | None = None  # None for a page that was not fetched, or is not stored
    text_id: str | None = None


@dataclass(eq=False)
class Cited:
    """One URL of one report. `Chain.walk` fills in what became of it."""

    url: str
    fetchers: Sequence[Setup]
    collected: date | None = None
    supplied: str | None = None  # the id of the text that came with the report
    attempts: list[Attempt] = field(default_factory=list)
    may_mend: bool = False  # another try could bring a usable page

    @property
    def chosen(self) -> Attempt:
        return self.attempts[choose_page([attempt.page for attempt in self.attempts])]

    @property
    def usable_text_id(self) -> str | None:
        return self.chosen.text_id if self.chosen.page.status == "ok" else None

    @property
    def possibly_invented(self) -> bool:
        """The archive never saw it, and the live web says it is dead or has no such host."""
        pages = [attempt.page for attempt in self.attempts]
        live = [page for page in pages if page.ever_archived is None]
        is_dead = bool(live) and all(
            page.status == "dead" or (page.status == "unreachable" and not page.answered)
            for page in live
        )
        return is_dead and any(page.ever_archived is False for page in pages)


class Snapshots:
    """Where pages are kept: here in memory, and for a run in its home."""

    def __init__(self) -> None:
        self.texts: dict[str, str] = {}  # by id

    def add_text(self, text: str) -> str:
        self.texts[text_id := text_digest(text)] = text
        return text_id

    def add_pages(self, pages: Mapping[str, str]) -> dict[str, str]:
        """Gives their text ids, as `supplied_for` takes them."""
        return by_spelling({url: self.add_text(text) for url, text in pages.items()})

    def read_texts(self, text_ids: Collection[str]) -> Iterator[tuple[str, str]]:
        return ((text_id, self.texts[text_id]) for text_id in text_ids)

    def of_supplied(self, wanted: set[tuple[str, str]]) -> dict[tuple[str, str], Attempt]:
        """By (URL, text id)."""
        urls: dict[str, list[str]] = {}
        for url, text_id in wanted:
            urls.setdefault(text_id, []).append(url)
        attempts = {}
        for text_id, text in self.read_texts(urls):
            for url in urls[text_id]:
                page = replace(recorded_page(url, text), text="")
                snapshot_id = digest(url, text_id, page.status, page.reason)
                attempts[url, text_id] = Attempt(page, snapshot_id, text_id)
        return attempts

    def earlier(self, lookup: Lookup) -> Attempt | None:
        return None

    def keep(self, lookup: Lookup, page: Page) -> Attempt:
        return Attempt(
            replace(page, text=""), None, self.add_text(page.text) if page.text else None
        )

    def urls_that_answered(self) -> list[str]:
        """On a few hosts, by which to tell whether the network is up."""
        return []


class Chain:
    """One fetch for each URL and fetcher, kept as it arrives."""

    def __init__(
        self, network: Network, snapshots: Snapshots, workload: Workload, refetch: bool = False
    ) -> None:
        self._network, self._snapshots = network, snapshots
        self._workload, self._refetch = workload, refetch
        self._fetchers: dict[str, Fetcher] = {}
        self._attempts: dict[Lookup, Attempt] = {}
        self._heard = False
        # Silence is the page's fault only once some other host has answered.
        self._silent: list[tuple[Lookup, Page]] = []

    def walk(self, cited: Sequence[Cited]) -> None:
        tried: dict[Cited, list[Lookup | Attempt]] = {one: [] for one in cited}
        for link in range(max((len(one.fetchers) for one in cited), default=0)):
            waiting = [c for c in cited if c.fetchers[link:] and not self._is_settled(tried[c])]
            live = {c: self._lookup(c, link) for c in waiting if c.fetchers[link].name != RECORDED}
            given = {c: (c.url, c.supplied) for c in waiting if c not in live and c.supplied}
            supplied = self._snapshots.of_supplied(set(given.values()))
            self._get(live.values())
            for one in (*live, *given):
                tried[one].append(live[one] if one in live else supplied[given[one]])
        self._settle_silence()
        for one, own in tried.items():
            one.attempts = self._resolved(own) or [Attempt(RecordedFetcher().fetch(one.url, None))]
            live_statuses = {self._attempts[t].page.status for t in own if isinstance(t, Lookup)}
            may_pass = bool(live_statuses & {"unreachable", "not_fetched"})
            one.may_mend = may_pass and one.chosen.page.status != "ok"

    def fetch(self, lookup: Lookup) -> Page:
        return self._fetchers[lookup.fetcher].fetch(lookup.url, lookup.as_of)

    def _resolved(self, tried: Iterable[Lookup | Attempt]) -> list[Attempt]:
        return [self._attempts[each] if isinstance(each, Lookup) else each for each in tried]

    def _is_settled(self, tried: Iterable[Lookup | Attempt]) -> bool:
        # An address that is not public is not passed on to an outside service.
        return any(each.page.status in ("ok", "refused") for each in self._resolved(tried))

    def _lookup(self, cited: Cited, link: int) -> Lookup:
        setup = cited.fetchers[link]
        if setup.name not in self._fetchers:
            self._fetchers[setup.name] = open_fetcher(setup, Tools(self._network))
        is_archive = self._fetchers[setup.name].is_archive
        return Lookup(setup.name, cited.url, cited.collected if is_archive else None)

    def _get(self, lookups: Iterable[Lookup]) -> None:
        todo: dict[str, list[Lookup]] = {}
        for lookup in sorted(set(lookups) - self._attempts.keys(), key=lambda each: each.url):
            earlier = None if self._refetch else self._snapshots.earlier(lookup)
            # A refusal depends on the hosts that are allowed now.
            if earlier and earlier.page.status not in ("unreachable", "refused"):
                self._attempts[lookup] = earlier
            else:
                todo.setdefault(host_of(lookup.url), []).append(lookup)
        # Hosts take turns, so that the limit on one does not leave the other threads idle.
        in_turns = list(filter(None, chain(*zip_longest(*todo.values()))))
        self._workload.each(
            f"Fetching pages ({', '.join(sorted({lookup.fetcher for lookup in in_turns}))})",
            lambda lookup: self._take(lookup, self.fetch(lookup)),
            in_turns,
            total=len(in_turns),
            waits=True,
        )

    def _take(self, lookup: Lookup, page: Page) -> None:
        if page.status == "refused" and self._network.reaches_nothing:
            # With every other pair pending, one refused URL would make a score of 0.
            page = replace(page, status="not_fetched", reason=f"offline; also, {page.reason}")
        if page.status == "not_fetched":
            pending = Attempt(replace(page, text=""))
            self._attempts[lookup] = self._snapshots.earlier(lookup) or pending
        elif page.status == "unreachable" and not page.answered and not self._heard:
            self._silent.append((lookup, page))
            self._attempts[lookup] = Attempt(page)
        else:
            self._heard |= page.answered and page.status != "refused"
            self._attempts[lookup] = self._snapshots.keep(lookup, page)

    def _settle_silence(self) -> None:
        """Decide whether the hosts that never answered are down, or the network is."""
        if not self._silent:
            return
        from fact_dagster.net.exchange import can_connect

        is_up = self._heard or any(
            can_connect(self._network, url) for url in self._snapshots.urls_that_answered()
        )
        for lookup, page in self._silent:
            if is_up:
                self._attempts[lookup] = self._snapshots.keep(lookup, page)
            else:
                reason = f"{NETWORK_DOWN} ({page.reason})"
                self._take(lookup, replace(page, status="not_fetched", reason=reason))
        if not is_up:
            self._workload.observer.say(
                f"While fetching, {NETWORK_DOWN}. The next run tries again."
            )


def choose_page(attempts: Sequence[Page]) -> int:
    """The first usable page; else a pending one, which may yet be usable; else the most telling."""
    return min(range(len(attempts)), key=lambda index: _rank(attempts[index]))


def _rank(page: Page) -> tuple[int, int]:
    if page.status == "ok":
        return 0, 0
    if page.status == "not_fetched":
        return 1, 0
    # An archive's gap says less about a page than anything that the live web does.
    return 3 if _is_archive(page.fetcher) else 2, _MOST_TELLING.index(page.status)


@cache
def _is_archive(fetcher: str) -> bool:
    return open_fetcher(Setup(fetcher)).is_archive
