"""An httpx transport that dials only checked addresses and keeps to a total deadline.

httpx's own transport can be told neither.
"""

import ssl
import threading
import weakref
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache

import certifi
import httpcore
import httpx

from fact_dagster.errors import InputError
from fact_dagster.net.sockets import Dialer, Watch

_CONTEXT_LOCK = threading.Lock()


@dataclass(frozen=True)
class Route:
    guarded: bool
    proxy: str | None = field(repr=False)
    certificates: tuple[str | None, str | None]  # a file and a folder


class WatchedTransport(httpx.BaseTransport):
    """For one thread. Raises httpcore's errors, which tell more than httpx's."""

    def __init__(self, route: Route, watch: Watch) -> None:
        with _CONTEXT_LOCK:
            context = _ssl_context(*route.certificates)
        self.dialer = Dialer(watch, guarded=route.guarded and not route.proxy)
        self._pool = httpcore.ConnectionPool(
            ssl_context=context,
            proxy=_proxy(httpx.URL(route.proxy), context) if route.proxy else None,
            max_keepalive_connections=1,
            keepalive_expiry=4,
            network_backend=self.dialer,
        )

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        reply = self._pool.handle_request(
            httpcore.Request(
                request.method,
                _core_url(request.url),
                headers=request.headers.raw,
                content=request.content,
            )
        )
        return httpx.Response(reply.status, headers=reply.headers, stream=_Body(reply))

    def close(self) -> None:
        self._pool.close()


class _Body(httpx.SyncByteStream):
    def __init__(self, reply: httpcore.Response) -> None:
        self._reply = reply

    def __iter__(self) -> Iterator[bytes]:
        return self._reply.iter_stream()

    def close(self) -> None:
        self._reply.close()


class _Transports(dict[Route, WatchedTransport]):
    """Kept apart by route, so that a guarded request never reuses an unchecked connection."""


class _ThreadState(threading.local):
    def __init__(self) -> None:
        self.transports = _Transports()


_thread = _ThreadState()


def own_transport(route: Route, watch: Watch) -> WatchedTransport:
    """This thread's, since a shared pool slows down as it grows."""
    if route not in _thread.transports:
        _thread.transports[route] = made = WatchedTransport(route, watch)
        weakref.finalize(_thread.transports, made.close)  # when the thread ends
    transport = _thread.transports[route]
    transport.dialer.watch = watch
    return transport


def _proxy(url: httpx.URL, context: ssl.SSLContext) -> httpcore.Proxy:
    return httpcore.Proxy(
        _core_url(url),
        auth=(url.username.encode(), url.password.encode()) if url.userinfo else None,
        ssl_context=context if url.scheme == "https" else None,
    )


def _core_url(url: httpx.URL) -> httpcore.URL:
    return httpcore.URL(
        scheme=url.raw_scheme, host=url.raw_host, port=url.port, target=url.raw_path
    )


@cache
def _ssl_context(file: str | None, folder: str | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(
            cafile=file if file or folder else certifi.where(), capath=folder
        )
    except OSError as error:
        raise InputError(f"SSL_CERT_FILE or SSL_CERT_DIR cannot be read: {error}") from None
