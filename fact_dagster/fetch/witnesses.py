"""Tell a site's fault from our network's, by asking again for pages that did answer."""

import uuid
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from urllib.parse import urljoin, urlsplit

from fact_dagster.fetch.lookalikes import has_portal_words, likeness_of, site_of
from fact_dagster.model import Page

_MOST_WITNESSES = 3
_LOGIN_REQUIRED = 511  # by a network, never by a site


def may_be_our_fault(page: Page) -> bool:
    """Silence, a reset, a bad certificate or a proxy's 5xx can all arise on our side."""
    return page.status == "unreachable" and (page.http_status is None or page.http_status >= 500)


def is_one_servers_error(failures: Collection[Page], is_proxied: Callable[[str], bool]) -> bool:
    """One site sent these errors itself, so no witness is needed."""
    return len({site_of(page.url) for page in failures}) == 1 and all(
        page.http_status not in (None, _LOGIN_REQUIRED) and not is_proxied(page.url)
        for page in failures
    )


def made_up_url(page: Page) -> str:
    """A portal answers this like any other address. A mirror does not."""
    return urljoin(page.url, f"/no-such-page-{uuid.uuid4().hex}")


def beside_made_up_path(page: Page, made_up: Page) -> Page | None:
    """What the page is, given its host's answer to a made-up path. None if it is a portal's."""
    likeness, other = likeness_of(page), likeness_of(made_up)
    if has_portal_words(likeness):
        return None if has_portal_words(other) else page
    if likeness != other:
        return page
    if not page.url.startswith("https:"):
        return None
    # The site itself answers so, and would on every later run. Only its front page is real.
    if not urlsplit(page.url).path.strip("/"):
        return page
    return replace(page, status="blocked", reason="a wall: its host gives this text for any path")


def witnesses_for(doubted: Collection[Page], answered: Iterable[str]) -> list[str]:
    """On different sites. Those not in doubt go first, and https, which a portal cannot forge."""
    urls, sites = {page.url for page in doubted}, {site_of(page.url) for page in doubted}
    candidates = [url for url in answered if url not in urls]
    if any(page.url.startswith("https:") for page in doubted):
        candidates = [url for url in candidates if url.startswith("https:")] or candidates
    by_site: dict[str, str] = {}
    for url in sorted(candidates, key=lambda url: site_of(url) in sites):
        by_site.setdefault(site_of(url), url)
    return list(by_site.values())[:_MOST_WITNESSES]


def shows_network_works(page: Page, suspect_likenesses: Collection[str | None]) -> bool:
    if page.status in ("not_fetched", "refused") or may_be_our_fault(page):
        return False
    likeness = likeness_of(page)
    return likeness is None or likeness not in suspect_likenesses
