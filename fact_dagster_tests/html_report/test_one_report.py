"""`fact run report.md`."""

import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

from fact_dagster_tests.harness import fact
from fact_dagster_tests.html_report.pages import open_page
from fact_dagster_tests.small_world import CANAL, DAM, LOOPBACK, OTTERS, PAGES, SITE, article, pages
from fact_dagster_tests.stand_ins.server import Reply
from fact_dagster_tests.stand_ins.web import Web

SUMMARY = "6 citations: 1 supported, 1 supported in part, 1 not supported, 3 could not be checked."
WEIR = "The weir is closed to anglers."
UNSOURCED = "Herons nest on the island below the weir"


@pytest.fixture(scope="module")
def printed(tmp_path_factory):
    report = tmp_path_factory.mktemp("one") / "report.md"
    with Web(PAGES | {"/gone": Reply("Gone", 404)}) as web:
        cited = [(DAM, "/dam"), (OTTERS, "/bread"), (CANAL, "/gone"), (WEIR, "/gone")]
        cited.append((f"{DAM[:-1]} for 9 miles.", "/dam"))
        report.write_text(f"{article(web.url, *cited)}\n\n{UNSOURCED} [^9].\n", encoding="utf-8")
        return fact("run", report, *LOOPBACK, "--home", report.with_name("home")).out


def test_counts_come_first_and_the_doubtful_citations_stand_apart(printed):
    counts, in_part, unsupported, unchecked, no_url, *_ = printed.split("\n\n")
    assert counts == f"report: {SUMMARY}"
    assert unsupported.startswith("Not on the page (1)") and f"line 3: {OTTERS}" in unsupported
    assert f"closest on the page: {DAM}\n" in in_part and in_part.endswith("does not have 9.")
    assert unchecked.startswith("Page unusable (2)\n")
    assert unchecked.count("/gone\n    dead") == 1
    assert f"line 5: {CANAL}\n    and 1 more statement, on line 7" in unchecked
    assert UNSOURCED in no_url


def test_the_page_that_it_names_opens_on_the_report(tab, printed):
    tab.goto(Path(printed.rpartition("on this page: ")[2].strip()).as_uri())
    expect(tab.locator("#detail .lede")).to_have_text(SUMMARY)
    expect(tab.locator("article button")).to_have_text(["✓", "✕", "†", "†", "≈", "∅"])
    tab.locator("mark.supported").first.click()
    expect(tab.get_by_label("Evidence").locator("blockquote")).to_contain_text(DAM)


def test_a_second_unrelated_report_brings_no_warning_about_the_first(tab):
    flags = ("--pages", pages("pages.jsonl"), "--offline")
    for name, statement in (("dam", DAM), ("canal", CANAL)):
        Path(f"{name}.md").write_text(article(SITE, (statement, f"/{name}")), encoding="utf-8")
        ran = fact("run", f"{name}.md", *flags)
        assert "Warning" not in ran.out + ran.err
    shutil.copy(ran.out.rpartition("on this page: ")[2].strip(), "page.html")
    open_page(tab)
    expect(tab.locator("article")).to_contain_text(CANAL[:-1])
    expect(tab.locator("body")).not_to_contain_text("same tasks")
    # Side by side, they are still not to be compared.
    fact("report", "--out", "page.html")
    open_page(tab)
    expect(tab.locator("#leaderboard")).to_contain_text("did not all answer the same tasks")
