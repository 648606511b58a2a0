"""The sample's home, and browser tabs that note whatever a page should never do."""

import shutil
from pathlib import Path

import pytest

from fact_dagster_tests.harness import fact


@pytest.fixture(scope="session")
def sample_home(tmp_path_factory):
    home = tmp_path_factory.mktemp("sample") / "home"
    fact("demo", "--home", home)
    fact("report", "--home", home, "--out", home.with_name("report.html"))
    return home


@pytest.fixture
def own_sample(sample_home):
    """A copy of the sample as the default home of this test."""
    return shutil.copytree(sample_home, Path(".fact").absolute())


@pytest.fixture
def tab(browser):
    """Fails its test on a script error, a dialog, or a request beyond the page's own address."""
    from playwright.sync_api import expect

    expect.set_options(timeout=60_000)
    page = browser.new_page()
    page.set_default_timeout(60_000)
    faults, requests = [], []
    page.on("pageerror", faults.append)
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("console", lambda said: "Content Security" in said.text and faults.append(said.text))
    page.on("request", lambda request: requests.append(request.url))
    yield page
    page.close()
    assert not faults
    own = requests[0].partition("?")[0].partition("#")[0]
    assert [url for url in requests if not url.startswith(own)] == []


@pytest.fixture
def sample_page(tab, sample_home):
    tab.goto(sample_home.with_name("report.html").as_uri())
    return tab
