"""`--dry-run`: what a run would fetch and pay for. It asks nobody and writes nothing."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict

from fact_dagster.extract.rules import RulesExtractor
from fact_dagster.fetch import recorded_page
from fact_dagster.hashing import text_digest
from fact_dagster.method import RECORDED, is_model
from fact_dagster.model import Estimate, Judge
from fact_dagster.pipeline.judging import known_verdicts, verdict_key
from fact_dagster.pipeline.run import Run
from fact_dagster.pipeline.saver import Saver
from fact_dagster.pipeline.snapshots import LivePages, SuppliedPages, request_for
from fact_dagster.store.pages import stream_texts
from fact_dagster.store.reports import report_of
from fact_dagster.store.schema import Row
from fact_dagster.store.step_tables import RAW_REPORTS
from fact_dagster.urls import canonical_url

# 35,000 characters: the mean page in a recorded run of the benchmark's scripts.
_USUAL_PAGE = "A page that has not been fetched yet stands here.\n" * 700

Cited = tuple[str, str]  # task id and URL


def estimate_run(run: Run) -> list[Row]:
    """One row for each system. A page that two systems cite is counted for the first."""
    rows = []
    to_fetch: set[str] = set()
    for system in run.methods:
        work = _Work(run, system)
        rows.append(
            {
                "window": run.window.name,
                "system": system,
                "reports": len(work.reports),
                "pairs": sum(map(len, work.statements.values())),
                "pages_to_fetch": len({url for _, url in work.unfetched} - to_fetch),
                **asdict(work.cost),
            }
        )
        to_fetch |= {url for _, url in work.unfetched}
    return rows


class _Work:
    def __init__(self, run: Run, system: str) -> None:
        self._run, self._method = run, run.methods[system]
        self._saver = Saver(run.home)  # never started, since no call is made
        engines = run.engines(self._method, self._saver)
        added = {report.task_id: report for report in run.intake.reports.get(system, ())}
        with run.home.reading() as db:
            rows = db.select(RAW_REPORTS, (), **run.scope([system]))
        rows = [] if added and not run.options.append else rows
        self._stored = {row["task_id"]: row for row in rows if row["task_id"] not in added}
        self.reports = {task_id: report_of(row) for task_id, row in self._stored.items()} | added
        self.cost = Estimate()
        self.statements: dict[Cited, list[str]] = {}
        extractor = engines.extractor(self._method)
        for report in self.reports.values():
            extracting = extractor.estimate(report)
            self.cost += extracting
            for pair in (RulesExtractor() if extracting.calls else extractor).extract(report).pairs:
                self.statements.setdefault((report.task_id, pair.url), []).append(pair.statement)
        self.unfetched: list[Cited] = []
        self._texts: dict[Cited, str] = {}
        self._text_ids: dict[str, list[Cited]] = {}
        self._find_pages()
        if is_model(self._method.judge):
            self._add_judging(engines.judge(self._method))

    def _find_pages(self) -> None:
        run, chain = self._run, self._method.chain
        urls = (url for _, url in self.statements)
        live = LivePages(run, run.network(self._method), urls, self._saver)
        supplied = SuppliedPages(run, (s for r in self._stored.values() for s in r["page_sets"]))
        given = _by_url(run.intake.pages or {})
        carried = {k: _by_url(r.recorded.pages) for k, r in self.reports.items() if r.recorded}
        for cited in self.statements:
            task_id, url = cited
            row = self._stored.get(task_id, {"page_sets": [], "collected": None})
            for fetcher in chain:
                if fetcher == RECORDED:
                    if text := given.get(url) or carried.get(task_id, {}).get(url):
                        self._texts[cited] = text
                        break
                    text_id = supplied.text_id(row["page_sets"], url)
                else:
                    collected = run.intake.collected or row["collected"]
                    known = live.known(request_for(run, fetcher, url, collected))
                    if known is None:
                        self.unfetched.append(cited)
                        break
                    text_id = known.text_id if known.page.status == "ok" else None
                if text_id:
                    self._text_ids.setdefault(text_id, []).append(cited)
                    break

    def _add_judging(self, judge: Judge) -> None:
        for cited in self.unfetched:
            self.cost += judge.estimate(self.statements[cited], _USUAL_PAGE)
        text_ids = {cited: text_digest(text) for cited, text in self._texts.items()}
        text_ids |= {cited: text_id for text_id, on in self._text_ids.items() for cited in on}
        keys = {
            cited: {verdict_key(judge.identity, s, text_id): s for s in self.statements[cited]}
            for cited, text_id in text_ids.items()
        }
        judged = set(known_verdicts(self._run, (key for own in keys.values() for key in own)))
        for cited, text in self._known_pages():
            new = [statement for key, statement in keys[cited].items() if key not in judged]
            judged.update(keys[cited])
            if new and recorded_page(cited[1], text).status == "ok":
                self.cost += judge.estimate(new, text)

    def _known_pages(self) -> Iterator[tuple[Cited, str]]:
        yield from self._texts.items()
        for text_id, text in stream_texts(self._run.home, self._text_ids):
            for cited in self._text_ids[text_id]:
                yield cited, text


def _by_url(pages: Mapping[str, str]) -> dict[str, str]:
    return {canonical_url(url): text for url, text in pages.items()} | dict(pages)
