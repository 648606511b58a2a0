"""The Wayback Machine's three endpoints on loopback, with its false misses."""

import re
from datetime import UTC, datetime
from email.utils import format_datetime
from urllib.parse import parse_qsl, urlsplit

from fact_dagster_tests.stand_ins.server import Reply
from fact_dagster_tests.stand_ins.web import Delayed, redirect


def _moment(stamp):
    return datetime.strptime(stamp.ljust(14, "0"), "%Y%m%d%H%M%S").replace(tzinfo=UTC)


def _nearest(stamps, stamp):
    return min(stamps, key=lambda other: abs(_moment(other) - _moment(stamp)), default=None)


class Wayback(Delayed):
    """`captures` maps a URL to its HTML or Reply by 14-digit timestamp.

    `faults` maps "available", "cdx" or "replay" to a function of the request, whose Reply, unless
    it is None, is sent in place of the right one.
    """

    def __init__(self, captures=None, false_miss=False, excluded=(), faults=None, delay=None):
        super().__init__(delay)
        self.captures = dict(captures or {})
        self.false_miss = false_miss
        self.excluded = excluded
        self.faults = faults or {}
        self.env = {"WAYBACK_BASE_URL": self.url, "FACT_WAYBACK_RATE": "0"}

    def answer(self, request):
        parts = urlsplit(request.path)
        name = {"/wayback/available": "available", "/cdx/search/cdx": "cdx"}.get(parts.path)
        fault = self.faults.get(name or "replay")
        if fault and (reply := fault(request)):
            return reply
        query = dict(parse_qsl(parts.query))
        if name == "available":
            return self._available(query)
        return self._cdx(query) if name else self._replay(request.path)

    def _replies(self, url):
        pages = sorted(self.captures.get(url, {}).items())
        return {stamp: page if isinstance(page, Reply) else Reply(page) for stamp, page in pages}

    def _available(self, query):
        url = query["url"]
        good = [stamp for stamp, reply in self._replies(url).items() if reply.status == 200]
        stamp = _nearest(good, query.get("timestamp", "21000101"))
        if self.false_miss or stamp is None or url in self.excluded:
            return Reply({"url": url, "archived_snapshots": {}})
        replay = f"http://web.archive.org/web/{stamp}/{url}"
        closest = {"available": True, "status": "200", "timestamp": stamp, "url": replay}
        return Reply({"url": url, "archived_snapshots": {"closest": closest}})

    def _cdx(self, query):
        url = query["url"]
        if url in self.excluded:
            return Reply("AdministrativeAccessControlException: Blocked Site Error", 403)
        rows = [
            [stamp, url]
            for stamp, reply in self._replies(url).items()
            if query.get("from", "").ljust(14, "0") <= stamp <= query.get("to", "").ljust(14, "9")
            and re.fullmatch(query.get("filter", ".*"), f"statuscode:{reply.status}")
        ]
        limit = int(query.get("limit", len(rows)))
        rows = rows[limit:] if limit < 0 else rows[:limit]
        return Reply([["timestamp", "original"], *rows] if rows else [])

    def _replay(self, path):
        stamp, unchanged, url = re.fullmatch(r"/web/(\d+)(id_)?/(.+)", path).groups("")
        replies = self._replies(url)
        if not replies:
            return Reply("<p>The Wayback Machine has not archived that URL.</p>", 404)
        if stamp not in replies:
            return redirect(
                f"http://web.archive.org/web/{_nearest(replies, stamp)}{unchanged}/{url}"
            )
        reply = replies[stamp]
        headers = {**reply.headers, "Memento-Datetime": format_datetime(_moment(stamp), True)}
        if "Location" in headers:
            headers["Location"] = f"/web/{stamp}{unchanged}/{headers['Location']}"
        body = reply.body if unchanged else f"<div>Wayback toolbar</div>{reply.body}"
        return Reply(body, reply.status, headers)
