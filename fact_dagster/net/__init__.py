"""HTTP for the steps: what may be reached, limits and retries.

network    Network: one run's offline rule, settings, offload and stop
exchange   exchange(network, Request) -> Response, or ExchangeError
access     permits(network, url), offline_reason, allowed hosts, proxies
limiter    Limiter: calls a minute and in flight, slowed by 429s
retry      Backoff, retry_after
settings   number, count, switch, base_url, secret, redact
"""
