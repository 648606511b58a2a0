"""Homes that the tests of results share. A test that changes one works on a copy."""

import shutil
from pathlib import Path

import pytest

from fact_dagster_tests.harness import fact, write_lines
from fact_dagster_tests.small_world import (
    CANAL,
    DAM,
    LOOPBACK,
    OTTERS,
    PAGES,
    SITE,
    TEXTS,
    article,
    pages,
)
from fact_dagster_tests.stand_ins.gemini import GeminiStandIn
from fact_dagster_tests.stand_ins.models import sensible_answer
from fact_dagster_tests.stand_ins.server import Reply
from fact_dagster_tests.stand_ins.wayback import Wayback
from fact_dagster_tests.stand_ins.web import Web, redirect

RIGHT, ALSO_RIGHT, WRONG = (DAM, "/dam"), (CANAL, "/canal"), (OTTERS, "/bread")
NO_PAGE = (DAM, "/elsewhere")
GOOD = [[RIGHT, ALSO_RIGHT]] * 12
SYSTEMS = {
    "good": GOOD,
    "worse": [[RIGHT, WRONG]] * 12,
    "slip": [[WRONG], *GOOD[1:]],
    "silent": [[]] * 6 + GOOD[6:],
    "fewer": GOOD[:10],
    "single": GOOD[:1],
    "waiting": [[NO_PAGE], [RIGHT, WRONG, NO_PAGE], [], [RIGHT]],
    "nothing-judged": [[NO_PAGE]] * 2,
    "good@undated": [[WRONG]] * 2,
}
HOSTILE_FACTS = ["=1+1", "@SUM(A1)", "大坝于1962年启用", "red \x1b[31m\x9b0m\u202e\r\n-2"]


def records(tasks, site=SITE):
    return [
        {"id": n, "prompt": f"Question {n}?", "article": article(site, *cited) or "No source."}
        for n, cited in enumerate(tasks, 1)
    ]


@pytest.fixture(scope="session")
def home(built_once):
    """`SYSTEMS` and `asked-otherwise`, under the local judge."""

    def build(folder):
        files = [write_lines(folder / f"{name}.jsonl", records(t)) for name, t in SYSTEMS.items()]
        other = records(GOOD)
        other[0]["prompt"], other[1]["prompt"] = "Another question?", "QUESTION  2"
        files.append(write_lines(folder / "asked-otherwise.jsonl", other))
        given = ("--pages", pages(folder / "pages.jsonl"), "--fetcher", "recorded", "--offline")
        fact("run", *files, *given, "--home", folder / "home", status=3)

    return built_once("results", build) / "home"


@pytest.fixture(scope="session")
def hostile_home(built_once):
    """A stage file whose names and texts would steer a spreadsheet or a terminal."""

    def build(folder):
        verdicts = [{"idx": n, "result": "unsupported"} for n in range(len(HOSTILE_FACTS))]
        cited = {"facts": HOSTILE_FACTS, "url_content": TEXTS["/dam"], "validate_res": verdicts}
        record = {
            "prompt": "+cmd\x1b[2J",
            "article": "A report.",
            "citations_deduped": {"=url\x07": cited},
        }
        file = write_lines(folder / "validated.jsonl", [{"id": "-1\x1b[1m", **record}])
        fact("run", file, "--system", "=HYPERLINK(1)", "--home", folder / "home")

    return built_once("hostile", build) / "home"


@pytest.fixture(scope="session")
def live_home(built_once):
    """The paper's four agents by name, on live pages, judged by `local` and then by a model.

    The model answers under another name, and calls the otters supported where `local` does not.
    """
    return built_once("live", fill_live_home) / "home"


def fill_live_home(folder):
    def lenient(prompt):
        return sensible_answer(prompt).replace('"unsupported"', '"supported"', "Otters" in prompt)

    site = PAGES | {"/old": redirect("/dam"), "/gone": Reply("Gone", 404)}
    with (
        Web(site) as web,
        Wayback() as archive,
        GeminiStandIn(answer=lenient, version="gemini-3-pro") as gemini,
        pytest.MonkeyPatch.context() as patch,
    ):
        for name, value in (archive.env | gemini.env).items():
            patch.setenv(name, value)
        misplaced = (CANAL, "/bread")
        systems = {
            "gemini-2.5-pro-deepresearch": [
                [(DAM, "/old"), WRONG],
                [ALSO_RIGHT, WRONG, (DAM, "/gone")],
            ],
            "openai-deepresearch": [[RIGHT, misplaced], [RIGHT, misplaced]],
            "grok-deeper-search": [[RIGHT, misplaced], [RIGHT, ALSO_RIGHT]],
            "perplexity-Research": [[RIGHT, misplaced], [RIGHT]],
        }
        files = [
            write_lines(folder / f"{name}.jsonl", records(tasks, web.url))
            for name, tasks in systems.items()
        ]
        flags = ("--home", folder / "home", "--window", "agents", *LOOPBACK)
        fact("run", *files, "--fetcher", "direct,wayback", *flags)
        fact("run", "--judge", "gemini:gemini-2.5-flash", *flags)


@pytest.fixture(scope="session")
def dls_home(shared_data, built_once):

    def build(folder):
        fact("run", shared_data / "runs" / "dls", "--home", folder)

    return built_once("dls", build)


@pytest.fixture
def copy_of():
    """Makes a shared home's store the default home of this test."""

    def copy(shared):
        Path(".fact").mkdir()
        shutil.copy(shared / "fact.duckdb", ".fact")

    return copy
