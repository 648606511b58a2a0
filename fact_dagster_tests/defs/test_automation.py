"""The inbox and the schedule, which start runs by themselves."""

import os
import shutil
from pathlib import Path

import pytest

import fact_dagster
from fact_dagster_tests.defs.history import Watcher, retry_requests
from fact_dagster_tests.harness import fact
from fact_dagster_tests.small_world import AGENTS, CANAL, DAM, SITE, article, pages, reports


def config_of(request):
    return request.run_config["resources"]["options"]["config"]


def test_both_are_off_until_switched_on():
    definitions = fact_dagster.build_definitions()
    assert definitions.resolve_sensor_def("reports_in_inbox").default_status.name == "STOPPED"
    assert definitions.resolve_schedule_def("retry_pending").default_status.name == "STOPPED"


def test_a_file_is_scored_once_when_it_is_whole():
    watcher = Watcher(pages=str(pages("pages.jsonl")), offline=True)
    whole = reports("whole.jsonl", SITE, [(DAM, "/dam")], [(CANAL, "/canal")]).read_text()
    file = Path("inbox/agent.jsonl")
    file.write_text(whole.partition("\n")[0])
    assert (watcher.look(), "Waiting" in watcher.said) == ([], True)
    file.write_text(whole[:-20])  # a copy that has stalled
    assert (watcher.settled(), "agent.jsonl, line 2" in watcher.said) == ([], True)
    file.write_text(whole)
    [request] = watcher.settled()
    watcher.launch(request)
    assert [(s["system"], s["tasks"], s["c_acc"]) for s in fact_dagster.scores()] == [
        ("agent", 2, 1)
    ]
    os.utime(file, (1, 1))
    assert (watcher.settled(), "Nothing new" in watcher.said) == ([], True)
    reports(file, SITE, [(DAM, "/dam")])
    [again] = watcher.settled()
    assert again.run_key != request.run_key


def test_a_folder_is_a_system_that_grows_in_the_window_that_it_lies_in():
    watcher = Watcher(pages=str(pages("pages.jsonl")), offline=True)
    folder = Path("inbox", AGENTS, "scout")
    folder.mkdir(parents=True)
    Path("inbox/README.md").write_text("Drop reports here.")
    (folder / "dam.md").write_text(article(SITE, (DAM, "/dam")))
    watcher.launch(*watcher.settled())
    (folder / "dam.md").unlink()
    (folder / "canal.md.part").write_text(article(SITE, (CANAL, "/canal")))
    assert watcher.settled() == []
    shutil.move(folder / "canal.md.part", folder / "canal.md")
    watcher.launch(*watcher.settled())
    [score] = fact_dagster.scores()
    assert (score["window"], score["system"], score["supported"]) == (AGENTS, "scout", 2)


@pytest.mark.parametrize("paid", [{"judge": "gemini:some-model"}, {"fetcher": "direct,jina"}])
def test_the_sensor_starts_no_paid_method_and_changes_no_systems_own(home, paid):
    watcher = Watcher(**paid)
    for system in ("agent", "newcomer"):
        reports(f"inbox/{system}.jsonl", SITE, [(DAM, "/dam")])
    [request] = watcher.settled()
    assert config_of(request) == {"files": [str(Path("inbox/agent.jsonl").absolute())]}
    watcher.look()
    assert "newcomer would start to pay for" in watcher.said


def test_the_schedule_retries_only_what_is_pending(home):
    assert retry_requests(home) == []
    fact("run", reports("waiting.jsonl", SITE, [(DAM, "/dam")]), "--offline", status=3)
    assert [(r.partition_key, config_of(r)) for r in retry_requests(home)] == [
        ("undated", {"system": "waiting"})
    ]
    with home.writing() as db:
        db.execute("UPDATE steps SET code_version = 0")
    assert retry_requests(home) == []
