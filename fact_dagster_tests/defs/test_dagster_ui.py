"""`fact ui` in Chromium, clicked as a user does."""

from types import SimpleNamespace

import dagster as dg
import pytest
from playwright.sync_api import expect

from fact_dagster.defs.instance import open_instance
from fact_dagster.steps.commit import ALL_STEPS
from fact_dagster.store.home import Home
from fact_dagster_tests.dagster_ui import dagster_ui, free_port
from fact_dagster_tests.harness import fact, query
from fact_dagster_tests.small_world import AGENTS, OTTERS, SEARCH_LLMS, counts, offline_system

pytestmark = pytest.mark.slow

PATIENCE = 300_000  # milliseconds; only a failing test spends them


@pytest.fixture(scope="module")
def ui(tmp_path_factory):
    """Two windows with a system each, of which the agents' has lost its verdicts."""
    folder = tmp_path_factory.mktemp("ui")
    home = folder / "home"
    for window in (AGENTS, SEARCH_LLMS):
        fact("run", *offline_system(folder, window[:6]), "--window", window, "--home", home)
    with Home.at(home).writing() as db:
        db.rows('DELETE FROM judge_labels WHERE "window" = ?', AGENTS)
    env = {"FACT_OFFLINE": "1", "FACT_REPORT_PORT": str(free_port())}
    with dagster_ui(home, env, cwd=folder) as url:
        yield SimpleNamespace(url=url, home=home)


@pytest.fixture
def page(ui, browser):
    context = browser.new_context(base_url=ui.url, viewport={"width": 1600, "height": 1000})
    context.set_default_timeout(PATIENCE)
    expect.set_options(timeout=PATIENCE)
    yield context.new_page()
    context.close()


def materialize(page, window):
    """Launch every asset on one window, and stay on the run's page until it has ended."""
    page.goto("/asset-groups")
    page.get_by_role("button", name="Materialize all").click()
    page.get_by_text("Select a partition or create one").click()
    page.get_by_role("menuitem").filter(has_text=window).click()
    title = page.get_by_text("Launch runs to materialize")
    title.click()  # closes the menu
    page.get_by_role("button", name="Launch 1 run").click()
    expect(title).to_be_hidden()
    page.goto("/runs")
    page.get_by_role("link", name="View", exact=True).first.click()
    expect(page.get_by_role("button", name="Re-execute all")).to_be_visible()
    ended = page.get_by_text("Success", exact=True).or_(page.get_by_text("Failure", exact=True))
    return SimpleNamespace(status=ended.inner_text(), run_id=page.url.partition("?")[0][-36:])


def rows_of(home, window):
    tables = ["steps", *(step.name for step in ALL_STEPS)]
    return [query(f'FROM {t} WHERE "window" = ? ORDER BY ALL', window, home=home) for t in tables]


def test_one_window_is_materialized_and_leads_to_its_evidence(page, ui):
    def scores():
        return fact("scores", "--window", AGENTS, "--home", ui.home, "--json").json

    other = rows_of(ui.home, SEARCH_LLMS)
    assert [score["stale"] for score in scores()] == [True]
    run = materialize(page, AGENTS)

    assert run.status == "Success"
    assert [(counts(score), score["stale"]) for score in scores()] == [((2, 1, 0, 0), False)]
    assert rows_of(ui.home, SEARCH_LLMS) == other
    with open_instance(Home.at(ui.home)) as instance:
        events = instance.all_logs(run.run_id, dg.DagsterEventType.ASSET_CHECK_EVALUATION)
    checks = [event.dagster_event.event_specific_data for event in events]
    assert {check.name for step in ALL_STEPS for check in step.checks} <= {
        check.check_name for check in checks
    }
    assert {(check.passed, check.partition) for check in checks} == {(True, AGENTS)}

    page.goto(f"/assets/system_scores?view=partitions&partition={AGENTS}")
    expect(page.get_by_role("link", name=run.run_id[:8])).to_be_visible()
    expect(page.get_by_role("cell", name="75.0% (50-100)", exact=True)).to_be_visible()
    page.get_by_text("[Show Markdown]").click()
    chart = page.get_by_role("img", name="Accuracy against effective citations")
    assert chart.evaluate("async image => (await image.decode(), image.naturalWidth)") > 0
    page.get_by_role("button", name="Close").click()

    with page.context.expect_page() as opened:
        page.get_by_role("row", name="lineage http").get_by_role("link").first.click()
    report = opened.value
    systems = report.locator("#leaderboard tbody th a")
    expect(systems).to_have_text(["agents"])
    systems.click()
    report.get_by_role("link", name="Unsupported:").click()
    evidence = report.get_by_label("Evidence")
    expect(evidence.get_by_role("heading", level=2)).to_contain_text("Unsupported")
    expect(evidence).to_contain_text(OTTERS)


def test_an_empty_window_says_how_to_add_reports(page):
    assert materialize(page, "undated").status == "Failure"
    expect(
        page.get_by_text("Add some with `fact run FILE --window undated`").first
    ).to_be_attached()
