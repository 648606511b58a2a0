"""The public functions. They return the same rows as the command line's `--json`."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

StrPath = str | os.PathLike[str]


def run(
    *files: StrPath,
    home: StrPath | None = None,
    window: str | None = None,
    system: str | None = None,
    append: bool = False,
    tasks: StrPath | None = None,
    collected: str | None = None,
    pages: StrPath | None = None,
    extractor: str | None = None,
    fetcher: str | None = None,
    judge: str | None = None,
    preset: str | None = None,
    passages: bool = False,
    prompts: StrPath | None = None,
    refetch: bool = False,
    offline: bool | None = None,
    allow_hosts: Sequence[str] = (),
    max_tokens: int | None = None,
    concurrency: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> list[dict[str, Any]]:
    """Add the reports in `files` and score them; with no files, re-run the window.

    The arguments are the flags of `fact run`; `offline=False` is `--online`. Look at each row's
    `incomplete` before you use its rates.
    """
    from fact_dagster.measuring import measure
    from fact_dagster.options import Options
    from fact_dagster.pipeline.observer import Observer
    from fact_dagster.store.home import Home

    options = Options(
        files=tuple(os.fspath(file) for file in files),
        system=system,
        append=append,
        tasks=os.fspath(tasks) if tasks else None,
        collected=collected,
        pages=os.fspath(pages) if pages else None,
        extractor=extractor,
        fetcher=fetcher,
        judge=judge,
        preset=preset,
        passages=passages,
        prompts=os.fspath(prompts) if prompts else None,
        refetch=refetch,
        offline=offline is True,
        online=offline is False,
        allow_host=(allow_hosts,) if isinstance(allow_hosts, str) else tuple(allow_hosts),
        max_tokens=max_tokens,
        concurrency=concurrency,
        workers=workers,
        scheduler=scheduler,
    )
    return measure(Home.at(home), options, window, Observer())


def scores(*, home: StrPath | None = None, window: str | None = None) -> list[dict[str, Any]]:
    """The stored score rows. Look at each row's `stale` and `incomplete`."""
    from fact_dagster.results.scores import read_scores
    from fact_dagster.store.home import Home
    from fact_dagster.store.windows import find_window

    with Home.at(home).reading() as db:
        return read_scores(db, **({"window": find_window(db, window).name} if window else {}))


def extract_pairs(file: StrPath) -> list[dict[str, Any]]:
    """The pairs that `rules` finds in a file's reports. An unresolved marker has no `url`."""
    from fact_dagster.results.extraction import extract_file

    return extract_file(Path(file)).rows
