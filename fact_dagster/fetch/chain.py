"""Which of a fallback chain's attempts stands for the URL."""

from collections.abc import Sequence

from fact_dagster.model import Page, PageStatus

_MOST_TELLING: tuple[PageStatus, ...] = ("dead", "blocked", "unreadable", "refused", "unreachable")


def choose_page(attempts: Sequence[Page]) -> int:
    """The first usable page; else a pending one, which may yet be usable; else the most telling."""
    return min(range(len(attempts)), key=lambda index: _rank(attempts[index]))


def _rank(page: Page) -> tuple[int, int]:
    if page.status == "ok":
        return 0, 0
    if page.status == "not_fetched":
        return 1, 0
    # An archive's gap says less about a page than anything that the live web does.
    from_archive = page.fetcher == "wayback" or page.ever_archived is not None
    return 3 if from_archive else 2, _MOST_TELLING.index(page.status)
