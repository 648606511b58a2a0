"""How long Chromium takes to open a report page."""

import shutil
import sys
import time
from pathlib import Path
from typing import NamedTuple

from playwright.sync_api import sync_playwright

_FLAGS = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
_PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


class Opening(NamedTuple):
    leaderboard: float  # from asking for the file until all of it is read and the page is drawn
    report: float  # from there, through a click on a system and one on a task


def seconds_to_open(file):
    """`file` has several reports, since a page of one opens on that report."""
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    if program is None:
        sys.exit("Chromium is not on PATH")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program, args=_FLAGS).new_page()
        page.set_default_timeout(300_000)
        began = time.perf_counter()
        page.goto(Path(file).absolute().as_uri())
        system = page.locator("#leaderboard tbody th a").last
        system.wait_for()
        page.evaluate(_PAINTED)
        opened = time.perf_counter()
        system.click()
        page.locator(".tasks tbody th a").first.click()
        page.locator("article.report").wait_for()
        page.evaluate(_PAINTED)
        return Opening(opened - began, time.perf_counter() - opened)
