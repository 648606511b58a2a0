"""The choices of a run. The command line's flags and Dagster's run config are made from these."""

from dataclasses import dataclass, field
from typing import Any

DEFAULT_CONCURRENCY = 10


def _option(kind: Any, metavar: str | None, about: str) -> Any:
    default = {bool: False, list: ()}.get(kind)
    return field(default=default, metadata={"kind": kind, "metavar": metavar, "about": about})


@dataclass(frozen=True)
class Options:
    """A choice that is left out keeps what each system remembers."""

    files: tuple[str, ...] = _option(list, "FILE", "Report files or folders to add.")
    system: str | None = _option(
        str, "S", "The name of the system to add, or the one system to re-run."
    )
    append: bool = _option(bool, None, "Replace only the given tasks, and keep the others.")
    tasks: str | None = _option(
        str, "FILE", "The task list: adds topics and languages, and names missing tasks."
    )
    collected: str | None = _option(str, "DATE", "When the reports were collected: YYYY-MM-DD.")
    pages: str | None = _option(
        str, "FILE", 'Page text to use: {"url", "text"} lines, or a release stage file.'
    )
    extractor: str | None = _option(str, "E", "rules (default), recorded, or PROVIDER:MODEL.")
    fetcher: str | None = _option(
        str, "F", "direct (default), jina, wayback, recorded, or a chain such as direct,wayback."
    )
    judge: str | None = _option(
        str, "J", "local (default), recorded, gemini:MODEL, openai:MODEL or openrouter:MODEL."
    )
    preset: str | None = _option(
        str, "P", "paper or leaderboard: a model extracts and judges, and Jina fetches."
    )
    passages: bool = _option(bool, None, "Send a model judge only the best passages of a page.")
    prompts: str | None = _option(str, "DIR", "A folder of templates that replace our prompts.")
    refetch: bool = _option(bool, None, "Take new snapshots of the pages; the old ones are kept.")
    offline: bool = _option(bool, None, "Make no request, except to allowed hosts. Remembered.")
    online: bool = _option(bool, None, "Lift a remembered offline.")
    allow_host: tuple[str, ...] = _option(
        list, "H", "A HOST or HOST:PORT that may be reached although private, or offline."
    )
    max_tokens: int | None = _option(int, "N", "Stop calling models at this many tokens.")
    concurrency: int | None = _option(int, "N", f"Calls in flight (default {DEFAULT_CONCURRENCY}).")
    workers: int | None = _option(int, "N", "Work on a local Dask cluster of N processes.")
    scheduler: str | None = _option(str, "ADDRESS", "Work on the Dask cluster at this address.")
