"""Get one cited page, and say truly what came back."""

from importlib import import_module

from fact_dagster.fetch.chain import choose_page
from fact_dagster.fetch.recorded import recorded_page
from fact_dagster.model import Fetcher
from fact_dagster.net.network import Network

__all__ = ["choose_page", "host_answers", "make_fetcher", "recorded_page"]

# Imported on demand, so that reading recorded pages loads no HTTP client or parser.
_CLASSES = {"direct": "DirectFetcher", "jina": "JinaFetcher", "wayback": "WaybackFetcher"}


def make_fetcher(name: str, network: Network) -> Fetcher:
    """Checks the settings and makes no request. Share the result: its limits are its own."""
    from fact_dagster.net.access import check_access

    check_access(network)
    fetcher: Fetcher = getattr(import_module(f"{__name__}.{name}"), _CLASSES[name])(network)
    return fetcher


def host_answers(url: str, network: Network) -> bool:
    """Whether a TCP connection to a cited URL's host can be made now."""
    from fact_dagster.net.exchange import can_connect

    return can_connect(network, url)
