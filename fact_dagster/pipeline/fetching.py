"""The step `fetched_pages`: walk each cited URL down its chain, and bind it to a snapshot."""

from dataclasses import dataclass, field

from fact_dagster.fetch import choose_page
from fact_dagster.hashing import digest
from fact_dagster.method import RECORDED
from fact_dagster.model import Page
from fact_dagster.pipeline.run import Run
from fact_dagster.pipeline.saver import Saver
from fact_dagster.pipeline.snapshots import Attempt, LivePages, Request, SuppliedPages, request_for
from fact_dagster.store.schema import Row
from fact_dagster.store.step_tables import EXTRACTED_PAIRS, FETCHED_PAGES, RAW_REPORTS
from fact_dagster.store.steps import FETCH, Freshness, Result

_NOT_RECORDED = "no recorded page for this URL; --fetcher recorded,direct would fetch it"


@dataclass
class _Cited:
    """One URL of one report, on its way down the chain."""

    report: Row
    url: str
    chain: list[str]
    tried: list[Request | Attempt] = field(default_factory=list)

    def attempts(self, live: LivePages) -> list[Attempt]:
        return [live.attempts[t] if isinstance(t, Request) else t for t in self.tried]

    def is_settled(self, live: LivePages) -> bool:
        # An address that is not public is not passed on to an outside service.
        return any(a.page.status in ("ok", "refused") for a in self.attempts(live))


def fetch_step(run: Run, state: Freshness, saver: Saver) -> list[Result]:
    due = [
        system
        for system, method in run.methods.items()
        if run.options.refetch
        or state.is_due(run.window.name, system, FETCH, engine=digest(method.allow_hosts))
    ]
    groups = run.alike(due, lambda method: "")
    return [result for systems in groups for result in _fetch(run, systems, saver)]


def _fetch(run: Run, systems: list[str], saver: Saver) -> list[Result]:
    cited = _cited_urls(run, systems)
    reach = run.methods[systems[0]]
    live = LivePages(run, run.network(reach), (c.url for c in cited), saver)
    supplied = SuppliedPages(run, (s for c in cited for s in c.report["page_sets"]))
    for link in range(max((len(c.chain) for c in cited), default=0)):
        waiting = [c for c in cited if link < len(c.chain) and not c.is_settled(live)]
        _try_supplied([c for c in waiting if c.chain[link] == RECORDED], supplied, saver)
        requests = [
            (c, request_for(run, c.chain[link], c.url, c.report["collected"]))
            for c in waiting
            if c.chain[link] != RECORDED
        ]
        live.get(request for _, request in requests)
        for one, request in requests:
            one.tried.append(request)
    live.settle_silence()

    engine = digest(reach.allow_hosts)
    results = {system: Result(system, {FETCHED_PAGES: []}, engine=engine) for system in systems}
    for one in cited:
        result = results[one.report["system"]]
        row = _binding(one, one.attempts(live))
        result.rows[FETCHED_PAGES].append(row)
        result.retry |= row["status"] != "ok" and any(
            live.attempts[tried].page.status in ("unreachable", "not_fetched")
            for tried in one.tried
            if isinstance(tried, Request)
        )
    return list(results.values())


def _cited_urls(run: Run, systems: list[str]) -> list[_Cited]:
    columns = ["window", "system", "task_id", "collected", "page_sets"]
    with run.home.reading() as db:
        reports = db.select(RAW_REPORTS, columns, **run.scope(systems))
        pairs = db.select(EXTRACTED_PAIRS, ["system", "task_id", "url"], **run.scope(systems))
    report_of = {(report["system"], report["task_id"]): report for report in reports}
    return [
        _Cited(report_of[system, task_id], url, run.methods[system].chain)
        for system, task_id, url in dict.fromkeys(tuple(pair.values()) for pair in pairs)
    ]


def _try_supplied(waiting: list[_Cited], supplied: SuppliedPages, saver: Saver) -> None:
    text_ids = [supplied.text_id(one.report["page_sets"], one.url) for one in waiting]
    found = [(one, text_id) for one, text_id in zip(waiting, text_ids, strict=True) if text_id]
    snapshots = supplied.snapshots({(one.url, text_id) for one, text_id in found}, saver)
    for one, text_id in found:
        one.tried.append(snapshots[one.url, text_id])


def _binding(cited: _Cited, attempts: list[Attempt]) -> Row:
    attempts = attempts or [Attempt(Page(cited.url, RECORDED, "not_fetched", _NOT_RECORDED))]
    pages = [attempt.page for attempt in attempts]
    chosen = attempts[choose_page(pages)]
    never_archived = any(page.ever_archived is False for page in pages)
    return {
        **{name: cited.report[name] for name in ("window", "system", "task_id")},
        "url": cited.url,
        "status": chosen.page.status,
        "reason": chosen.page.reason,
        "snapshot_id": chosen.snapshot_id,
        "text_id": chosen.text_id if chosen.page.status == "ok" else None,
        "attempts": [attempt.snapshot_id for attempt in attempts if attempt.snapshot_id],
        "possibly_invented": never_archived and _is_dead_link(pages),
        "fetcher": ",".join(cited.chain),
    }


def _is_dead_link(pages: list[Page]) -> bool:
    """The live web said so, or its host does not exist. An archive's miss alone shows nothing."""
    live = [page for page in pages if page.ever_archived is None]
    return bool(live) and all(
        page.status == "dead" or (page.status == "unreachable" and not page.answered)
        for page in live
    )
