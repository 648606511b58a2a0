"""Serves a home's report, made from the store at each request."""

from functools import partial

from fact_dagster.errors import InputError, StaleError
from fact_dagster.html_report.address import home_id, report_port
from fact_dagster.html_report.block import packed_block
from fact_dagster.html_report.closest import closest_passages
from fact_dagster.html_report.page import TITLE, served_page
from fact_dagster.html_report.rendering import content_policy
from fact_dagster.html_report.systems import SystemKey, choose_systems, read_system
from fact_dagster.net.loopback import NOT_FOUND, LoopbackServer, Request, Response
from fact_dagster.settings import REPORT_PORT
from fact_dagster.store.home import Home


def report_server(home: Home, title: str = TITLE) -> LoopbackServer:
    port = report_port(home)
    try:
        return LoopbackServer(partial(_respond, home, title), port)
    except InputError as error:
        raise InputError(
            f"Port {port}, where this home's report is served, is in use. If that is not "
            f"`fact ui` or `fact report --serve` on this home, choose another with "
            f"{REPORT_PORT.name}."
        ) from error


def _respond(home: Home, title: str, request: Request) -> Response:
    if request.method != "GET" or request.path not in ("/", "/block"):
        return NOT_FOUND
    if request.query.get("home", home_id(home)) != home_id(home):
        raise InputError("This link is to the report of another home than the one served here.")
    window, system = request.query.get("window"), request.query.get("system")
    if request.path == "/":
        page = served_page(home, choose_systems(home, window, system), title)
        return Response(page, policy=content_policy(served=True))
    rows = read_system(home, SystemKey(window or "", system or ""), with_texts=True)
    if rows.stamp != request.query.get("stamp"):
        raise StaleError("The system has changed since this page was loaded. Reload the page.")
    return Response(packed_block(rows, closest_passages(rows.lineages, home)), "application/gzip")
