import shutil

import pytest

from fact_dagster_tests.audit.world import TASKS, stage_file
from fact_dagster_tests.harness import fact


@pytest.fixture(scope="session")
def measured(built_once):

    def build(folder):
        files = [stage_file(folder, system, tasks) for system, tasks in TASKS.items()]
        fact("run", *files, "--offline", "--home", folder / "home")

    return built_once("audit", build) / "home"


@pytest.fixture
def home(measured, tmp_path):
    """A copy of it, as the default home of the test's folder."""
    return shutil.copytree(measured, tmp_path / ".fact")
