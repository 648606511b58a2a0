"""No score is made from, or shown as current over, a step that failed or has changed."""

import shutil

import dagster as dg
import pytest

from fact_dagster.defs.build import PIPELINE_JOB, build_definitions
from fact_dagster.defs.instance import open_instance
from fact_dagster.defs.resources import QUIET
from fact_dagster.steps.pages import FETCHED_PAGES, PAGES
from fact_dagster.store.home import Home
from fact_dagster_tests.harness import fact, query
from fact_dagster_tests.small_world import DAM, SITE, offline_system, pages, reports

pytestmark = pytest.mark.usefixtures("through_dagster")


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("filled")
    fact("run", *offline_system(folder), "--home", folder / "home")
    return folder / "home"


@pytest.fixture(autouse=True)
def home(filled, tmp_path):
    return Home.at(shutil.copytree(filled, tmp_path / ".fact"))


def materialize(home, *assets, window="undated", **config):
    """As the UI does."""
    with open_instance(home) as instance:
        return (
            build_definitions(home)
            .resolve_job_def(PIPELINE_JOB)
            .execute_in_process(
                {**QUIET, "resources": {"options": {"config": config}}},
                instance=instance,
                partition_key=window,
                asset_selection=[dg.AssetKey(name) for name in assets] or None,
                raise_on_error=False,
            )
        )


def failure(result):
    [event] = result.get_step_failure_events()
    return event.step_failure_data.user_failure_data.description


def assert_stale(home, why):
    [score] = fact("scores", "--json").json
    assert score["stale"]
    assert "stale" in fact("scores").out
    assert why in failure(materialize(home, "system_scores"))
    assert why in fact("export", "--out", "out", status=1).err


def test_new_reports_make_the_score_stale_until_the_window_is_run(home):
    file = reports("agent.jsonl", SITE, [(DAM, "/dam")])
    added = materialize(home, "raw_reports", files=[str(file)], pages=str(pages("pages.jsonl")))
    assert added.success
    assert query("SELECT stale FROM system_scores") == [{"stale": True}]
    assert_stale(home, "raw_reports has changed")
    assert materialize(home).success
    [score] = fact("scores", "--json").json
    assert (score["stale"], score["tasks"], score["c_acc"]) == (False, 1, 1)


def test_rows_edited_by_hand_are_noticed_and_made_again(home):
    with home.writing() as db:
        db.execute("UPDATE judge_labels SET verdict = 'supported'")
    assert_stale(home, "rows of judge_labels have changed")
    assert fact("run", "--json").json[0]["c_acc"] == 0.75


def test_a_failed_blocking_check_stops_this_run_and_later_ones(home, monkeypatch):
    fetch = PAGES.work

    def losing_a_page(*arguments):
        results = fetch(*arguments)
        results[0].rows[FETCHED_PAGES].pop()
        return results

    with monkeypatch.context() as patch:
        patch.setitem(vars(PAGES), "work", losing_a_page)
        result = materialize(home, refetch=True)
        [failed] = [check for check in result.get_asset_check_evaluations() if not check.passed]
        assert (failed.check_name, failed.partition) == ("every_pair_has_a_page", "undated")
        assert not result.asset_materializations_for_node("judge_labels")
        assert "task 2, https://county.example/" in fact("run", status=1).err
    assert_stale(home, "fetched_pages failed a blocking check")
    assert not fact("run", "--json").json[0]["stale"]


def test_another_code_version_is_stale(home):
    with home.writing() as db:
        db.execute("UPDATE steps SET code_version = 0 WHERE step = 'extracted_pairs'")
    assert_stale(home, "another version")


def test_a_new_method_is_stale_until_its_step_has_run(home):
    assert "method has changed" in failure(materialize(home, "system_scores", fetcher="direct"))
    assert_stale(home, "method has changed")


def test_an_empty_window_says_how_to_add_reports(home):
    said = failure(materialize(home, window="agents_2025-04-01_2025-05-08"))
    assert "has no reports" in said
    assert "fact run FILE" in said


def test_files_are_not_ignored_when_their_asset_is_left_out(home):
    file = str(reports("agent.jsonl", SITE, [(DAM, "/dam")]))
    assert "raw_reports too" in failure(materialize(home, "system_scores", files=[file]))
