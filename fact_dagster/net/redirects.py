"""Where a redirect leads."""

from urllib.parse import quote, urljoin

from fact_dagster.net.messages import Response

MOST_REDIRECTS = 10
_PRINTABLE_ASCII = bytes(range(0x21, 0x7F))


def location(response: Response) -> str | None:
    """A redirect's Location. Servers send raw UTF-8 or GBK in it, and expect those bytes back."""
    if response.status in (301, 302, 303, 307, 308):
        for name, value in response.headers.raw:
            if name.lower() == b"location" and value:
                return quote(value, safe=_PRINTABLE_ASCII)
    return None


def join(url: str, reference: str) -> str:
    """A reference that is no URL is returned as it is, for the next request to refuse."""
    try:
        return urljoin(url, reference)
    except ValueError:
        return reference
