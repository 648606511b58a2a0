"""Jina Reader on loopback, with its quirks: a dead page is HTTP 200, and errors go by name."""

from http import HTTPStatus

from fact_dagster_tests.stand_ins.server import Reply
from fact_dagster_tests.stand_ins.web import Delayed


def error(code, name, message="It went wrong", status=None, http_status=None, headers=None, **more):
    envelope = {
        "data": None,
        "code": code,
        "name": name,
        "status": status or code * 100 + 1,
        "message": message,
        "readableMessage": f"{name}: {message}",
        **more,
    }
    return Reply(envelope, http_status or code, headers or {})


def target_error(status, content="The server says no."):
    warning = f"Target URL returned error {status}: {HTTPStatus(status).phrase}"
    return {"content": content, "warning": warning}


class Jina(Delayed):
    """`pages` maps a URL to its text, its `data` fields, a Reply, or a function of the request.

    Any other URL is dead. With `key`, any other key is rejected.
    """

    def __init__(self, pages=None, key=None, delay=None):
        super().__init__(delay)
        self.pages = dict(pages or {})
        self.key = key
        self.env = {"JINA_BASE_URL": self.url, "FACT_JINA_RATE": "0"}

    def answer(self, request):
        given = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if given and self.key and given != self.key:
            return error(401, "AuthenticationFailedError", f"Invalid API key {given}")
        url = request.json()["url"] if request.method == "POST" else request.path[1:]
        page = self.pages.get(url, target_error(404))
        page = page(request) if callable(page) else page
        if page is None or isinstance(page, Reply):
            return page
        data = {"title": "", "description": "", "url": url, "usage": {"tokens": 9}}
        data |= {"content": page} if isinstance(page, str) else page
        if request.headers.get("X-Base") != "final":
            data["url"] = url
        if request.headers.get("Accept") == "application/json":
            return Reply({"code": 200, "status": 20000, "data": data})
        return Reply(plain_text(**data), headers={"Content-Type": "text/plain; charset=utf-8"})


def plain_text(content, title="", url="https://a.example/", warning="", **_):
    notes = "".join(f"Warning: {line}\n" for line in warning.splitlines())
    return f"Title: {title}\n\nURL Source: {url}\n\n{notes}\nMarkdown Content:\n{content}"
